import subprocess
import sys

import pytest

from support import curate, snapshot


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min_vote = 3", 'Did you mean "min_votes"'),
        ('min_votes = "three"', "min_votes = 'three'"),
        ("min_votes = true", "min_votes = True"),
        ("min_flags = 0", "from 1 up"),
        ("confirm_share = 60", "from 0 to 1"),
        ("confirm_share = ", "not valid TOML"),
        ('[sources.mine]\nlicence = "MIT"', 'Did you mean "license"'),
        ("[splits]\ntran = 1", 'Did you mean "train"'),
        ("[splits]\ntrain = 1\nseed = 99999999999999999999", "up to 18 digits"),
        ("overturn_share = nan", "from 0 to 1"),
        ("splits = 3", "splits = 3"),
        ("[sources]\nmine = 3", "sources.mine = 3"),
        ("hold_checks = [3]", "hold_checks.0 = 3"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(space, text, words):
    (space / "curation.toml").write_text(text)
    before = snapshot(space)
    result = curate(space, "run")
    assert (result.code, snapshot(space)) == (1, before)
    assert "curation.toml" in result.err
    assert words in result.err


def test_a_workspace_with_no_settings_does_not_import_pydantic(tmp_path):
    script = (
        "import sys; from curation.workspace import paths, settings; "
        "settings.load_settings(paths.open_workspace(sys.argv[1])); "
        "sys.exit('pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0
