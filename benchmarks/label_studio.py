"""Push and pull of 10,000 tasks with 30,000 simulated annotations, against the SDK."""

import json
import time
from tempfile import TemporaryDirectory

import pandas as pd
from label_studio_sdk import LabelStudio

import curation
from curation.annotation.label_studio.client import connect
from curation.workspace import open_workspace

from measure import timed, verdict

TASKS = 10_000


def annotate(sdk, project, tasks):
    """Fill the project again, with three annotations on each task."""
    users = [
        sdk.users.create(email=f"simulated-{n}@example.org", username=f"s{n}").id for n in range(3)
    ]
    result = [
        {
            "from_name": "label",
            "to_name": "utterance_text",
            "type": "choices",
            "value": {"choices": ["no"]},
        }
    ]
    done = [
        {"completed_by": user, "result": result, "lead_time": 5, "ground_truth": False}
        for user in users
    ]
    sdk.tasks.delete_all_tasks(project)
    for start in range(0, TASKS, 2000):
        batch = [task | {"annotations": done} for task in tasks[start : start + 2000]]
        sdk.projects.import_tasks(project, request=batch)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, curation.studio(port=0, workspace=folder) as server:
        items = pd.DataFrame({"id": range(TASKS), "question": "Is it far?", "label": "no"})
        curation.add_items(
            items.assign(answer="It is mile " + items["id"].astype(str)), "big", workspace=folder
        )
        curation.new_round("big", budget=TASKS, audit=0, gold=0, workspace=folder)
        sdk = LabelStudio(
            base_url=server.url,
            api_key=json.loads(server.account.read_text())["token"],
            timeout=600,
            max_retries=0,
        )
        client = connect(open_workspace(folder))
        sdk.projects.delete(sdk.projects.create(title="warm-up").id)

        ours, pushed = timed(curation.push_round, "big", workspace=folder)
        project = int(pushed["url"][0].rpartition("/")[2])
        tasks = [{"data": task["data"]} for task in client.list_tasks(project)]
        config = sdk.projects.get(project).label_config.replace("curate-", "peer-")
        other = sdk.projects.create(title="peer", label_config=config, maximum_annotations=3)
        peer, _ = timed(sdk.projects.import_tasks, other.id, request=tasks)
        verdict(
            "push, times one bulk import",
            ours / peer,
            at_most=1.5,
            detail=f"{ours:.1f} s against {peer:.1f} s",
        )

        annotate(sdk, project, tasks)
        time.sleep(3)  # What changed in the last moments before a pull is read again by the next.
        ours, pulled = timed(curation.pull_round, "big", simulated=True, workspace=folder)
        peer, listed = timed(
            lambda: sum(len(task.annotations) for task in sdk.tasks.list(project=project))
        )
        assert pulled.new == listed == 3 * TASKS, (pulled, listed)
        verdict(
            "pull, times faster than the SDK's listing",
            peer / ours,
            at_least=2,
            detail=f"{ours:.1f} s against {peer:.1f} s",
        )

        *fresh, other = client.list_tasks(project)[:101]
        for task in fresh:
            sdk.annotations.create(task["id"], result=task["annotations"][0]["result"])
        sdk.annotations.delete(other["annotations"][0]["id"])
        ours, pulled = timed(curation.pull_round, "big", simulated=True, workspace=folder)
        assert (pulled.new, pulled.deleted) == (100, 1), pulled
        detail = f"{ours:.1f} s against {peer:.1f} s"
        verdict("pull after 100 new ones, times faster", peer / ours, at_least=20, detail=detail)
