"""Under any version, describe the Python and command-line surface, and run every command that prints JSON.

`offers` are sentences that a program may rely on. `demands` are the inputs that each thing cannot do without.
A line of the tour that starts with a number is run only from that release on.
"""

import inspect
import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path

import psycopg
import typer.main
from samples import PAIRS, PLAIN, TICKETS, write_vectors

import nearsay
import toy_teacher
from nearsay.cli.main import app

TOUR = """
    migrate
    corpus add notes notes.jsonl
    corpus remove notes p1
    sql "CREATE TABLE tickets AS SELECT 1 AS id, 'lost card' AS text; ALTER TABLE tickets ADD PRIMARY KEY (id)"
    corpus follow tickets --table tickets --text-column text
    corpus list
    corpus show tickets
    space import words vectors.txt
    space build words --corpus notes --dimensions 16
    space list
    space show words
    space neighbours words card
    space export words exported.txt
    space rollback words
    space promote words@2
    index build notes --corpus notes --space words
    index build notes
    index refresh notes
    index list
    index show notes
    index rollback notes
    index promote notes@2
    search notes "lost card" --explain
    search notes --queries notes.jsonl
    compare "lost card" "late fee" --space words --explain
    compare --pairs pairs.jsonl --space words
    duplicates notes --threshold 0.5
    duplicates notes --stored
    dataset add pairs pairs.jsonl
    dataset add others others.jsonl
    dataset list
    dataset show pairs
    evaluate pairs --space words --measure blend --measure sts
    evaluate --index notes --label topic
    tune pairs --test others --space words --k1 1 --b 0.5
    runs list
    runs show 1
    runs diff 1 2
    runs export 1
    report --run 1 --run 2
    report --list
    schedule add yearly --cron "0 3 1 1 *" --dataset pairs --space words
    schedule run yearly
    schedule list
    schedule remove yearly
    2 corpus add teams teams.jsonl
    2 corpus export teams exported.jsonl
    2 corpus export teams
    2 space build fitted --corpus teams --method fit --teacher none --label team
    2 space show fitted
    2 index build teams --corpus teams --fit --teacher ./teacher --label team
    2 index show teams
    2 search teams "apple pleaze" --where '{"taem": "red"}'
    2 search teams "apple please" --explain --where '{"team": "red"}'
    2 classify teams "apple please" --label team
    2 classify teams --queries notes.jsonl --label team --min-confidence 0.9
    2 classify teams --queries teams.jsonl --label team --store
    2 classify teams --stored
    2 duplicates teams --within team --where '{"team": "red"}' --score-only
    2 match notes notes -k 2 --explain
    2 match notes notes --stored
    2 match notes teams --one-to-one --min-score 0.9
    2 topics teams --topics 3 --date-key day --since 2025-02-01
    2 topics teams --stored
    2 evaluate --index teams --label team --classify --min-confidence 0.5 --sample 50
    2 sql "SELECT nearsay.enqueue('calibrate', jsonb_build_object('index', 'teams'))"
    2 match notes teams --detach
    2 topics teams --detach
    2 classify teams apple --label team --detach
    2 duplicates teams
    sql "SELECT id, score FROM nearsay.search('notes', 'card')"
    jobs wait 1
    jobs show 1
    jobs list
    status
    up
    corpus unfollow tickets
    index prune notes --keep 1
    index drop notes
    space prune words --keep 1
    space drop words
    dataset drop others
    corpus drop tickets
"""
offers, demands = set(), {}


def spelled(default):
    """A dataclass may gain fields."""
    return f"{type(default).__name__}()" if is_dataclass(default) and default == type(default)() else repr(default)


def describe_call(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    for place, parameter in enumerate(parameters):
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            offers.add(f"{name} takes {parameter.name} in place {place}")
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            offers.add(f"{name} takes {parameter.name} by name")
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.add(f"{name} takes {parameter.kind.description} arguments")
        if parameter.default is not parameter.empty:
            offers.add(f"{name} takes {parameter.name} to be {spelled(parameter.default)}")
    single = (each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    demands[name] = [each.name for each in single if each.default is each.empty]


def describe_class(name, kind):
    offers.update(f"{name} is a {base.__name__}" for base in kind.__mro__ if base.__name__ in nearsay.__all__)
    if is_dataclass(kind):
        offers.update(f"{name} has field {field.name} in place {place}" for place, field in enumerate(fields(kind)))
    if is_dataclass(kind) or kind is nearsay.Client:
        describe_call(name, kind)
    for member, value in inspect.getmembers(kind):
        if not member.startswith("_") or member in ("__enter__", "__exit__", "__iter__", "__len__"):
            offers.add(f"{name} has {member}")
            if inspect.isfunction(value):
                describe_call(f"{name}.{member}", value)


def describe_python():
    client = nearsay.Client()
    for name in nearsay.__all__:
        offers.add(f"nearsay has {name}")
        if inspect.isclass(value := getattr(nearsay, name)):
            describe_class(name, value)
    for name, value in inspect.getmembers(nearsay.Client):
        if isinstance(value, cached_property | property) and not name.startswith("_"):
            describe_class(f"Client.{name}", type(getattr(client, name)))


def describe_command(name, command):
    """Yields the commands that take --json."""
    offers.add(f"{name} is a command")
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    demands[name] = []
    for each in command.params:
        spellings = [f"argument {arguments.index(each)}"] if each in arguments else [*each.opts, *each.secondary_opts]
        demands[name] += spellings[:1] * each.required
        for spelling in spellings:
            offers.add(f"{name} takes {spelling} with {'no' if getattr(each, 'is_flag', False) else each.nargs} values")
            if each.multiple:
                offers.add(f"{name} takes {spelling} repeatedly")
            if each.default is not None and not each.required:
                offers.add(f"{name} takes {spelling} to be {each.default!r}")
        if "--json" in spellings:
            yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from describe_command(f"{name} {word}", below)


def describe_json(name, value):
    """A null promises only that its key is there."""
    offers.add(f"{name} is printed")
    if isinstance(value, dict):
        for key, inner in value.items():
            describe_json(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            describe_json(f"{name}[]", inner)
    if value is not None:
        offers.add(f"{name} is a {'number' if type(value) in (int, float) else type(value).__name__}")


def run(line, name=None):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as output:
        assert not app([*shlex.split(line), "--json"], prog_name="nearsay", standalone_mode=False), line
    printed = output.buffer.getvalue().decode()
    try:
        values = [json.loads(printed)]
    except ValueError:
        values = [json.loads(each) for each in printed.splitlines()]
    for value in values:
        describe_json(f"`nearsay {name or line}`", value)
    return values[0]


def tour():
    os.chdir(sys.argv[1])
    write_vectors(Path())
    pairs = [{"text_a": a, "text_b": b, "score": score} for a, b, score in PAIRS]
    toy_teacher.write_model(Path("teacher"))
    for name, rows in (("notes", PLAIN), ("teams", TICKETS), ("pairs", pairs), ("others", pairs[::2])):
        Path(f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    for line in TOUR.strip().splitlines():
        since, command = re.fullmatch(r" *(\d*) *(.*)", line).groups()
        if int(since or 1) <= int(sys.argv[2]):
            run(command)
    for job in nearsay.Client().jobs.list(limit=1000, state="succeeded"):
        describe_json(f"the result of {job.kind}", job.result)
    with psycopg.connect(os.environ["NEARSAY_DATABASE_URL"]) as connection:
        # Put off before any worker can see it, so that there is a job to cancel.
        (job,) = connection.execute(
            """SELECT nearsay.enqueue('corpus.add', '{"name": "b", "texts": ["b"]}')"""
        ).fetchone()
        connection.execute("UPDATE nearsay.job_step SET not_before = 'infinity' WHERE job_id = %s", [job])
    run(f"jobs cancel {job}", "jobs cancel")
    run(f"jobs retry {job}", "jobs retry")
    run("corpus remove b 1 --detach")
    embedded = os.environ | {"NEARSAY_DATABASE_URL": "", "NEARSAY_BROKER_URL": ""}
    down = subprocess.check_output([sys.executable, "-m", "nearsay", "down", "--json"], env=embedded)
    describe_json("`nearsay down`", json.loads(down))


describe_python()
printing = list(describe_command("nearsay", typer.main.get_command(app)))
tour()
print(json.dumps({"offers": sorted(offers), "demands": demands, "printing": printing}))
