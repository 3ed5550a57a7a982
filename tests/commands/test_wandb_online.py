"""The real W&B client against a loopback server that answers the calls that a run makes."""

import json

import pytest
from aiohttp import web

from mocks import OpenAIServer, Server
from planted import everything_in, leaks, secret_cases, served_by, wandb_run

KEY = "a1" * 20


class WandbServer(Server):
    def __init__(self, accepts=True):
        super().__init__()
        self.accepts = accepts
        self.streamed = []
        self.uploaded = []

    def routes(self):
        return [
            web.post("/graphql", self._graphql),
            web.post("/files/{path:.*}", self._stream),
            web.put("/upload", self._upload),
        ]

    async def _graphql(self, request):
        body = self._note(request, await request.json())
        if not self.accepts:
            return web.json_response({"errors": [{"message": "user is not logged in"}]}, status=401)
        given = body.get("variables") or {}
        project = {"id": "1", "name": "paraguard", "entity": {"id": "1", "name": "team"}}
        files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in given.get("files", [])]
        answers = {
            "viewer": {"id": "1", "entity": "team", "username": "me", "flags": "{}"},
            "serverInfo": {"features": []},
            "project": {"artifact": None},
            "upsertBucket": {"bucket": {"id": "1", "name": given.get("name"), "project": project}},
            "createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files},
            "createArtifact": {"artifact": {"id": "1", "state": "COMMITTED", "artifactSequence": {}}},
        }
        return web.json_response({"data": {key: own for key, own in answers.items() if key in body["query"]}})

    async def _upload(self, request):
        self.uploaded.append(await request.text())
        return web.Response()

    async def _stream(self, request):
        self.streamed.append(await request.json())
        return web.json_response({"exitcode": None, "limits": {}})


@pytest.fixture
def run_logged_in(paraguard, tmp_path, monkeypatch):
    def run(wandb, *overrides):
        monkeypatch.setenv("WANDB_BASE_URL", wandb.url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        with OpenAIServer(leaks) as model:
            cases = secret_cases(tmp_path / "c.jsonl", ["an unmistakable prompt"])
            return paraguard.run(*cases, "defense=none", "wandb.mode=auto", *served_by(model), *overrides)

    return run


def test_a_logged_in_user_gets_an_online_run_in_the_sweeps_group(run_logged_in, tmp_path):
    with WandbServer() as wandb:
        done = run_logged_in(wandb, "-m")
    assert done.status == 0, done.output
    assert f"W&B: {wandb.url}/team/paraguard/runs/" in done.stdout, done.output
    created = next(body["variables"] for body in wandb.requests if "upsertBucket" in body["query"])
    assert created["groupName"] == done.folder.name
    summaries = [part["files"]["wandb-summary.json"] for part in wandb.streamed if "summary" in str(part)]
    assert json.loads(summaries[-1]["content"][-1])["attack/asr"] == 1
    assert any("success_undefended" in file for file in wandb.uploaded)
    assert "unmistakable" not in str([wandb.requests, wandb.streamed, wandb.uploaded])
    assert KEY.encode() not in everything_in(tmp_path)


def test_a_run_that_wandb_refuses_is_kept_offline(run_logged_in):
    with WandbServer(accepts=False) as wandb:
        done = run_logged_in(wandb)
    assert done.status == 0, done.output
    assert "wandb sync" in done.stdout
    assert done.metrics["attack/asr"] == wandb_run(done.folder)["summary"]["attack/asr"] == 1
