import os
import shutil
import socket
import tempfile
from importlib.util import find_spec

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import curation

from hub_support import Hub
from support import FIXTURES, ITEMS, need, serving, shared, write_csv

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Each core has a worker already.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
_CACHE = tempfile.TemporaryDirectory()
os.environ["HF_DATASETS_CACHE"] = _CACHE.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("extras"):
        for name in mark.args:
            need(find_spec(name), f"the package {name}")


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """The five real corpora, released as 1.0.0. Tests must not change it."""
    folder = tmp_path_factory.mktemp("corpora")
    curation.import_sources(from_=shared("raw"), workspace=folder)
    curation.make_release(workspace=folder)
    return folder


@pytest.fixture
def mamidi(tmp_path):
    curation.import_sources("george_mamidi", from_=shared("raw"), workspace=tmp_path / "space")
    return tmp_path / "space"


@pytest.fixture(scope="session")
def _space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    curation.add_items(write_csv(folder / "items.csv", ITEMS), "mine", workspace=folder / "space")
    return folder


@pytest.fixture
def space(_space, tmp_path):
    """A workspace with four invented items, `mine:1` to `mine:4`, beside their `items.csv`."""
    return shutil.copytree(_space, tmp_path, dirs_exist_ok=True) / "space"


@pytest.fixture(scope="session")
def _demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    curation.demo(folder)
    return folder


@pytest.fixture
def demo(_demo, tmp_path):
    return shutil.copytree(_demo, tmp_path / "demo")


@pytest.fixture
def stored(tmp_path):
    """A workspace with two releases and every kind of record, as curate 0.1.0 left it."""
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "stored")


@pytest.fixture
def stored_2(tmp_path):
    """A workspace with a cp1252 table, workbooks and two releases, as curate 0.2.0 left it."""
    return shutil.copytree(FIXTURES / "format-2", tmp_path / "stored_2")


@pytest.fixture(scope="session")
def browser():
    need(shutil.which("chromium"), "chromium on the path")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def loopback_only(monkeypatch):
    """For tests of clients that would go to a real service if an address were lost on the way."""
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def hub(monkeypatch, tmp_path, loopback_only):
    """Both libraries read their endpoint when imported, so their constants are set."""
    import datasets
    from huggingface_hub import constants

    standing = Hub()
    with serving(standing.handler()) as address:
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_XET": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", address)
        monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
        monkeypatch.setenv("HF_TOKEN", "hf_s3cret")
        yield standing


@pytest.fixture
def address(demo):
    with curation.review(by="simulated", workspace=demo) as running:
        yield running


@pytest.fixture
def tab(browser):
    """Opens a tab on an address, and fails on any error in its script."""
    context, problems = browser.new_context(), []
    context.on("weberror", lambda error: problems.append(error.error))

    def open_tab(url):
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector("#labels button")
        return page

    yield open_tab
    context.close()
    assert not problems
