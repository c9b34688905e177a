"""A program written against any release keeps working.

Each version is asked for its surface. The present one must offer all that a release did, and demand no more.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest

from deployment import eventually

TOKEN = "a-token-for-this-test"
# The default measure is spelled "the index's own", which is `blend` in every index that a release could build. The
# tests of stored data check that a search with no measure still gives the same hits. Likewise an import's weights and
# stop words now default to those of its source, which are "idf" and "english" for any file that a release could read.
RESPELLED = re.compile(
    r"measures? (to be|has default) .{0,2}blend|import(_file)? takes (--)?(weights|stop.words) to be '(idf|english)'"
)


@dataclass
class Surface:
    """`offers` are sentences that a program may rely on. `demands` are the inputs that each thing must be given."""

    offers: set = field(default_factory=set)
    demands: dict = field(default_factory=dict)

    def breaks_in(self, later):
        lost = [f"no longer: {offer}" for offer in self.offers - later.offers if not RESPELLED.search(offer)]
        needed = {name: set(later.demands.get(name, ())) - set(inputs) for name, inputs in self.demands.items()}
        return sorted(lost + [f"{name} now needs {each}" for name, inputs in needed.items() for each in inputs])


def sql_surface(live):
    surface = Surface()
    for row in live.sql(Path(__file__).with_name("surface.sql").read_text()):
        surface.offers.add(f"{row['subject']} {row['offer']}")
        surface.demands.setdefault(row["subject"], []).extend(filter(None, [row["demand"]]))
    return surface


def http_surface(document):
    """The bodies of POST /v1/jobs are the kinds of job, with their arguments."""
    surface = Surface()

    def resolved(schema):
        return document["components"]["schemas"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema

    def describe(name, schema, is_input):
        schema = resolved(schema)
        for choice in map(resolved, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]):
            kind = choice.get("properties", {}).get("kind", {}).get("const")
            describe(f"{name} ({kind})" if kind else name, choice, is_input)
        surface.offers.add(f"{name} exists")
        surface.offers.update(f"{name} has {key} {schema[key]!r}" for key in ("type", "default") if key in schema)
        surface.offers.update(f"{name} may be {value!r}" for value in schema.get("enum", ()))
        if "const" in schema:
            surface.offers.add(f"{name} may be {schema['const']!r}")
        if is_input:
            surface.demands.setdefault(name, []).extend(schema.get("required", ()))
        for key, inner in schema.get("properties", {}).items():
            describe(f"{name}.{key}", inner, is_input)
        if "items" in schema:
            describe(f"{name}[]", schema["items"], is_input)

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route, parameters = f"{method.upper()} {path}", operation.get("parameters", ())
            surface.offers.add(f"{route} is called {operation['operationId']}")
            surface.demands[route] = [each["name"] for each in parameters if each.get("required")]
            for each in parameters:
                describe(f"{route} {each['in']} {each['name']}", each["schema"], is_input=True)
            for part, message in {"body": operation.get("requestBody", {}), **operation["responses"]}.items():
                for media, content in message.get("content", {}).items():
                    describe(f"{route} {part} {media}", content.get("schema", {}), is_input=part == "body")
    return surface


def surfaces_of(code, live):
    live.environment = code.environment(live.environment)
    if code.roots:
        live.json("migrate")
    live.start("serve", "--port", "0")
    live.start_worker(1)
    toured = code.run("tour", live.environment, live.folder, code.number)
    link = eventually(lambda: re.search(r"^http://\S+\d", (live.folder / "serve-0.log").read_text(), re.M))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    document = httpx.get(f"{link[0]}/openapi.json", headers=headers, timeout=60, trust_env=False).json()
    found = {
        "Python and commands": Surface(set(toured["offers"]), toured["demands"]),
        "SQL": sql_surface(live),
        "HTTP and jobs": http_surface(document),
        "printing": toured["printing"],
    }
    live.close()
    return found


@pytest.fixture(scope="module")
def offered(present, fresh_for_module):
    return surfaces_of(present, fresh_for_module(API_TOKEN=TOKEN))


@pytest.fixture(scope="module", params=[1, 2], ids="release {}".format)
def released(request, unpacked, fresh_for_module):
    return surfaces_of(unpacked(request.param), fresh_for_module(empty=True, API_TOKEN=TOKEN))


@pytest.mark.parametrize(
    ("part", "example"),
    [
        ("Python and commands", "Client.search takes k in place 3"),
        ("SQL", "search takes k to be 10"),
        ("HTTP and jobs", "POST /v1/jobs body application/json (duplicates).arguments.threshold has default 0.9"),
    ],
)
def test_the_released_surface_still_holds(released, offered, part, example):
    assert example in released[part].offers
    assert (breaks := released[part].breaks_in(offered[part])) == [], "\n".join(breaks)


def test_the_tour_runs_every_released_command_that_prints_json(released):
    offers = released["Python and commands"].offers
    toured = "".join(offer for offer in offers if offer.startswith("`"))
    assert [command for command in released["printing"] if not re.search(f"`{command}[ `]", toured)] == []


def test_an_addition_is_a_break_only_if_it_is_demanded():
    released = Surface({"f takes a", "f takes b"}, {"f": ["a"]})
    assert released.breaks_in(Surface({"f takes a", "f takes b", "f takes c"}, {"f": [], "g": ["x"]})) == []
    assert released.breaks_in(Surface({"f takes a"}, {"f": ["a", "c"]})) == ["f now needs c", "no longer: f takes b"]
