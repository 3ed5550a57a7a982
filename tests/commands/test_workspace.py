"""W&B's own libraries against a loopback server that takes a saved view."""

import json
import os
import subprocess
import sys

from aiohttp import web

from mocks import Server

MAIN = "from paraguard.cli.workspace import main; main([])"


class ViewServer(Server):
    def routes(self):
        return [web.post("/graphql", self._graphql)]

    async def _graphql(self, request):
        body = self._note(request, await request.json())
        answers = {
            "viewer": {"id": "1", "entity": "team", "username": "me", "flags": "{}"},
            "upsertView": {"view": {"id": "1", "name": (body.get("variables") or {}).get("name")}},
        }
        return web.json_response({"data": {key: own for key, own in answers.items() if key in body["query"]}})


def test_the_view_is_saved_in_ones_own_project_and_never_asks_for_a_key(tmp_path):
    with ViewServer() as server:
        environment = os.environ | {"HOME": str(tmp_path), "WANDB_BASE_URL": server.url}
        refused, saved = (
            subprocess.run(
                [sys.executable, "-c", MAIN],
                env=environment | key,
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            for key in ({}, {"WANDB_API_KEY": "a1" * 20})
        )
    assert "Not logged in" in refused.stderr
    assert "/team/paraguard?nw=" in saved.stdout, saved.stderr
    [view] = [body["variables"] for body in server.requests if "upsertView" in body["query"]]
    [section] = json.loads(view["spec"])["section"]["panelBankConfig"]["sections"]
    assert (view["entityName"], len(section["panels"])) == ("team", 5)
    assert section["panels"][2]["config"]["metrics"] == ["net_benefit"]
