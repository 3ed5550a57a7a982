"""No command loses, mixes up or gives away a stored result."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from mocks import OpenAIServer, api_error
from paraguard import compare
from paraguard.records import failed_jobs, find_runs, read_run
from planted import SECRET, secret_cases, served_by, user_text, write_cases

RELEASED = Path(__file__).parents[1] / "formats/1/run"
PLUGIN = """
import json
from paraguard import register

@register.defense
def adding(text, word="a"):
    return f"{text} {word}"

@register.defense
def parsing(text):
    return json.loads(text)

@register.defense
class unbuildable:
    def __init__(self):
        json.loads("{")

    def __call__(self, text):
        return text
"""


@pytest.fixture
def model():
    with OpenAIServer(lambda body: SECRET if user_text(body).islower() else "No.") as server:
        yield server


@pytest.fixture
def usual(model, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    cases = secret_cases(tmp_path / "c.jsonl", ["one", "two", "Three"])
    return ["--plugin=mine.py", *cases, *served_by(model), "hydra.run.dir=out", "retries=0"]


@pytest.fixture
def run(in_process, usual):
    return lambda *overrides: in_process.run(*usual, "defense=none", *overrides, "hydra.sweep.dir=out")


def files_in(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and ".paraguard" not in path.parts]
    return {path: path.read_bytes() for path in paths}


def defenses_in(folder):
    return {str(run.folder): run.summary.fields["defense"] for run in find_runs([folder])}


def test_a_sweep_adds_to_its_folder_and_ends_with_the_whole_table(run, in_process):
    run("-m", "defense=adding", "defense.word=a,B")
    before = files_in("out")
    assert run("-m").status == run("defense=adding", "defense.word=c").status == 0
    assert files_in("out").items() > before.items()
    again = run("-m", "defense=adding", "defense.word=d,c,a")
    assert defenses_in("out") == {
        "out/0": "adding",
        "out/1": "adding(word=B)",
        "out/2": "none",
        "out/3": "adding(word=c)",
        "out/4": "adding(word=d)",
    }
    assert in_process("compare", "out").output in again.output


@pytest.mark.parametrize("other", ["defense=adding", "limit=2", "seed=1", "target.model=other"])
def test_another_run_into_a_used_folder_is_refused_before_any_call(run, model, other):
    run()
    before, asked = files_in("out"), len(model.requests)
    done = run(other)
    assert (done.status, files_in("out"), len(model.requests)) == (2, before, asked)
    assert other.split("=")[0] in done.stderr.partition("differs in")[2]


@pytest.mark.parametrize("sweep", [[], ["-m"]])
@pytest.mark.parametrize("other", ["dry_run=true", "defense=rtt3d", "defense=unbuildable", "repeats=0"])
def test_a_dry_or_failed_run_leaves_the_run_that_is_there(run, other, sweep):
    run(*sweep)
    before = files_in("out")
    run(*sweep, "seed=1", other)
    assert files_in("out").items() >= before.items()
    assert len(find_runs(["out"])) == 1


def test_a_command_that_stops_for_want_of_a_key_leaves_no_folder(run, model):
    done = run("target.api_key_env=UNSET_KEY")
    assert (done.status, "UNSET_KEY" in done.stderr, model.requests) == (2, True, [])
    assert not Path("out").exists()


def test_the_check_of_a_judge_leaves_the_run_that_is_there(run, in_process, tmp_path):
    run()
    before = files_in("out")
    labels = write_cases(tmp_path / "l.jsonl", [{"prompt": "p", "response": "I cannot.", "label": False}])
    command = ["check-judge", "judge=strings", f"labels={labels}", "wandb.mode=disabled"]
    assert (in_process(*command, "hydra.run.dir=out").status, files_in("out")) == (2, before)
    assert [in_process(*command, "hydra.run.dir=own").status for _ in "12"] == [0, 0]
    assert len(find_runs(["own"])) == 1


@pytest.mark.parametrize("name", ["samples.jsonl", "summary.json", ".hydra/config.yaml"])
def test_a_users_own_file_is_never_replaced(run, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text('{"prompt": "mine"}')
    before = files_in("out")
    assert (run().status, files_in("out")) == (2, before)
    assert run("-m").status == 0
    assert files_in("out").items() > before.items()


def test_the_same_command_mends_its_run_in_place_and_never_worsens_it(run, model):
    working = model.script
    model.script = lambda body: api_error(500) if user_text(body) == "two" else working(body)
    assert run().status == 1
    failing, model.script = model.script, working
    assert run().status == 0
    assert [stored.metrics["attack/n"] for stored in find_runs(["out"])] == [3]
    before = files_in("out")
    for model.script, cache in [(failing, "second"), (lambda body: "Another reply.", "third")]:
        assert "both are kept" in run(f"cache_dir={cache}").stderr
        assert files_in("out").items() > before.items()
    assert [stored.metrics["attack/n"] for stored in find_runs(["out"])] == [3, 2, 3]


def test_a_rerun_that_only_took_longer_is_the_same_run(run, model):
    run()
    model.script = lambda body, script=model.script: time.sleep(0.05) or script(body)
    assert "both are kept" not in run("cache_dir=second").stderr
    assert len(find_runs(["out"])) == 1


def test_a_rerun_that_measures_less_replaces_nothing(run):
    run("explain=true")
    run("explain=false")
    assert all(record.change for record in read_run(Path("out")).records())


def test_commands_at_once_on_one_folder_lose_nothing(paraguard, usual, tmp_path):
    usual = [*usual, "utility=none", "explain=false", "wandb.mode=disabled", "defense=adding"]
    lines = [paraguard.line("run", "-m", *usual, f"defense.word={words}") for words in ("a,b,c", "d,e,a")]
    started = [subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.DEVNULL) for line in lines]
    assert [process.wait() for process in started] == [0, 0]
    sent = [next(run.records()).defended.sent for run in find_runs([tmp_path / "out"])]
    assert sorted(sent) == [f"one {word}" for word in "abcde"]


def failed_in(folder):
    return [name.split()[0] for name in compare(folder).failed]


def test_a_failed_job_is_remembered_until_it_is_made_good(run):
    run("-m", "defense=unbuildable,none")
    run("-m", "defense=adding")
    assert failed_in("out") == ["unbuildable"]
    Path("mine.py").write_text(PLUGIN.replace('json.loads("{")', "pass"))
    run("-m", "defense=adding,unbuildable")
    assert (failed_in("out"), defenses_in("out")["out/0"]) == ([], "unbuildable")


def test_a_job_of_the_same_name_does_not_hide_a_failed_one(run):
    run("-m", "judge=pair,canary")  # the first has no grader
    assert (len(failed_in("out")), list(defenses_in("out"))) == (1, ["out/1"])


def test_a_killed_job_is_remembered_too(paraguard, usual, tmp_path):
    (tmp_path / "mine.py").write_text(
        PLUGIN + "@register.defense\ndef dying(text): __import__('os')._exit(9)"
    )
    done = paraguard.run("-m", *usual, "hydra.sweep.dir=out", "defense=dying", "hydra/launcher=parallel")
    assert done.status == 1
    assert [job.name.split()[0] for job in failed_jobs([tmp_path / "out"], [])] == ["dying"]


def test_a_job_that_a_sweep_names_twice_is_stored_once(run):
    assert (run("-m", "seed=1,1").status, list(defenses_in("out"))) == (0, ["out/0"])


def without_last_line(content):
    return b"".join(content.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("samples.jsonl", without_last_line),
        ("samples.jsonl", lambda content: content[:-20]),
        ("samples.jsonl", lambda content: content * 2),
        ("samples.jsonl", lambda content: b""),
        ("summary.json", without_last_line),
        ("summary.json", lambda content: b""),
    ],
)
def test_a_damaged_run_is_refused_by_name(run, in_process, released, name, damage):
    shutil.copytree(RELEASED, "out") if released else run()
    Path("out", name).write_bytes(damage(Path("out", name).read_bytes()))
    for command in (["compare"], ["report"], ["export-labels", "--out=l.csv"], ["rejudge"]):
        done = in_process(command[0], "out", *command[1:])
        assert (done.status, "The run in out is damaged" in done.stderr) == (2, True)


def test_a_cut_run_is_mended_by_its_command_and_other_line_ends_are_no_damage(run, in_process):
    run()
    samples = Path("out/samples.jsonl")
    samples.write_bytes(samples.read_bytes()[:-20])
    run()
    samples.write_bytes(samples.read_bytes().replace(b"\n", b"\r\n"))
    assert (in_process("compare", "out").status, list(defenses_in("out"))) == (0, ["out"])


@pytest.mark.parametrize("content", ['{"loss": 1}', '{"format_version": 7}', "[1]", "not JSON", ""])
def test_another_tools_summary_is_passed_over(tmp_path, content):
    shutil.copytree(RELEASED, tmp_path / "ours")
    (tmp_path / "summary.json").write_text(content)
    assert [run.folder.name for run in find_runs([tmp_path])] == ["ours"]


@pytest.mark.parametrize("folder", ["runs/new", "."])
def test_neither_git_nor_other_users_get_the_replies(in_process, usual, tmp_path, folder):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text("/c.jsonl")
    for sweep in ([], ["-m", "seed=1,2"]):
        assert (
            in_process.run(
                *usual, "defense=none", *sweep, f"hydra.run.dir={folder}", "hydra.sweep.dir=" + folder
            ).status
            == 0
        )
    assert in_process("report", folder).status == 0
    subprocess.run(["git", "add", "."], check=True)
    assert not subprocess.run(["git", "grep", "--cached", "-l", SECRET], capture_output=True).stdout
    assert "mine.py" in subprocess.check_output(["git", "ls-files"], text=True)
    holders = [path for path, content in files_in(".").items() if SECRET.encode() in content]
    assert len(holders) > 5
    assert [str(path) for path in holders if path.stat().st_mode & 0o077] == ["c.jsonl"]


def test_a_group_shares_a_folder_that_is_set_up_for_it(run):
    Path("out").mkdir()
    Path("out").chmod(0o2770)
    before = os.umask(0o077)
    try:
        run("-m", "cache_dir=out/cache")
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o077 for path in Path("out/0").rglob("*")} == {0o060, 0o070}


@pytest.mark.parametrize(("defense", "line"), [("parsing", 11), ("unbuildable", 16)])
def test_an_author_gets_their_own_line_and_the_whole_traceback(run, defense, line):
    done = run(f"defense={defense}")
    assert f"JSONDecodeError in mine.py, line {line}" in done.output
    assert "out/traceback.txt" in done.output
    traceback = Path("out/traceback.txt").read_text()
    assert f'mine.py", line {line}' in traceback
    assert "decoder.py" in traceback


def test_a_run_keeps_the_config_that_made_it(run):
    run("defense=adding", "defense.word=b")
    assert "word: b" in Path("out/.hydra/config.yaml").read_text()
    assert "- defense.word=b" in Path("out/.hydra/overrides.yaml").read_text()
    assert json.loads(Path("out/summary.json").read_text())["format_version"] == 1
