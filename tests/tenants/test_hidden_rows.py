"""Two databases that differ only in hidden rows show a restricted role the same texts, words, ids and labels.

Both go through one seeded series of changes. After each, every public function and view is read as each role.
"""

import contextlib
import random
import subprocess

import psycopg
import pytest

import nearsay
from deployment import eventually

SUBJECTS = {
    "my parcel has still not arrived at the depot": "shipping",
    "the courier left a broken box outside my door": "shipping",
    "i was charged twice for a monthly subscription": "billing",
    "send me a copy of the latest invoice": "billing",
    "the password reset link has expired again": "account",
    "close my profile and remove personal data": "account",
}
# Each database's hidden rows have words, pairs of words, labels, keys and ids that the other's lack.
SECRETS = [("zanzibar", "parcels", 100), ("quetzal", "invoice copy", 200)]
TYPED = "zanzibra quetzla quetzal zanzibar parcelz zanz invoice copy parcels"
ROLES = ("hidden_app", "hidden_auditor", "hidden_guest")
GRANTS = """
    GRANT SELECT ON public.ticket TO hidden_app, hidden_guest;
    SELECT nearsay.grant_read('hidden_app'), nearsay.grant_read('hidden_auditor'),
           nearsay.grant_read('hidden_guest', 'faq')"""

# The arguments after an index, or for the functions that change something, all of them.
CALLS = {
    "search": [
        f"'{TYPED}', 500",
        "'parcel invoice', 500, 'sts'",
        """'parcel', 500, filter => '{"note": {"$ne": 1}}'""",
        """'"my parcel" -zanzibar quet', 500, syntax => true, prefix => true""",
    ],
    "passages": ["'zanzibar parcel', 500, 2"],
    "similar": ["'1', 500", "'2', 500", "'101', 500", "'201', 500"],
    "corrections": [f"'{TYPED}'"],
    "compare": ["'zanzibar', 'quetzal'"],
    "explain": ["'zanzibar parcels', 'quetzal invoice copy'"],
    "embed": ["'zanzibar'"],
    "classify": [f"'{next(iter(SUBJECTS))} zanzibra', 'team'", "'parcel', 'note'"],
}
CHANGING = {"enqueue": "'index.build'", "grant_read": "'hidden_guest', 'tickets'", "revoke_read": "'hidden_app'"}
CHANGING |= {
    "add_verdict": "'faq', 'faq0', 'tickets', '101', true",
    "withdraw_verdict": "'faq', 'faq0', 'tickets', '101'",
}
# The exceptions that docs/tenants.md names. Numbers are exceptions too, but for a match's rank.
FOLLOW_FROM_SCORES = {"representative", "match", "embed", "centroid", "idf_centroid", "vector", "provenance", "verdict"}
# This space's words are the same everywhere, and too many to read so often.
NARROWED = {"word_vectors": "WHERE space <> 'default'", "dataset_pairs": "LIMIT 1"}


def told(value, name=""):
    """The strings in a value, in no particular order."""
    if name == "evidence" and value:
        # Scores decide whether a subject's plain or polite form comes third. No hidden text has either form.
        value = [*value[:2], *(each["text"].removesuffix(" please") for each in value[2:])]
    if isinstance(value, dict):
        fields = ((key, told(inner, key)) for key, inner in value.items() if key not in FOLLOW_FROM_SCORES)
        return tuple((key, inner) for key, inner in fields if inner)
    if isinstance(value, list):
        return frozenset(told(inner) for inner in value) - {None, ()}
    return value if isinstance(value, str) or name == "rank" else None


class World:
    """`own` draws the tenant's rows, which are the same in both databases, and `others` draws the hidden ones."""

    def __init__(self, fresh, cluster, seed, number):
        self.fresh, self.cluster, self.secrets = fresh, cluster, SECRETS[number]
        self.own, self.others = random.Random(seed), random.Random(f"{seed} {number}")
        self.live = fresh()
        self.live.start_worker(1)
        self.live.sql("""
            CREATE TABLE public.ticket (id integer PRIMARY KEY, tenant text, text text, team text, note text);
            ALTER TABLE public.ticket ENABLE ROW LEVEL SECURITY;
            CREATE POLICY tenant ON public.ticket USING (tenant = current_setting('app.tenant', true))""")
        self.reload()
        self.live.indexed("faq", [{"id": f"faq{n}", "text": text} for n, text in enumerate(SUBJECTS)])
        self.follow()
        self.live.sql(GRANTS)

    @property
    def client(self):
        return self.live.client

    def put(self, id, is_own):
        rng, (word, pair, _) = self.own if is_own else self.others, self.secrets
        text, team = rng.choice([*SUBJECTS.items()])
        row = ("acme", text + rng.choice(["", "", " please"]), team, None)
        if not is_own:
            # An exact copy would be the exception in docs/tenants.md, of a row that takes over an id and its content.
            ending = rng.choice(["!", " thanks", f" {word} {pair}"])
            row = (word, text + ending, rng.choice([team, word]), word if self.secrets is SECRETS[0] else None)
        self.live.sql(
            "INSERT INTO public.ticket VALUES (%s, %s, %s, %s, %s) ON CONFLICT (id) DO UPDATE "
            "SET (tenant, text, team, note) = (excluded.tenant, excluded.text, excluded.team, excluded.note)",
            id,
            *row,
        )

    def write(self):
        """Ids pass from one tenant to another, and rows come and go."""
        for id in self.own.sample(range(1, 61), 8):
            self.put(id, self.own.random() < 0.5)
        self.put(self.secrets[2] + self.others.randrange(9), False)
        self.live.sql("DELETE FROM public.ticket WHERE id = %s", self.own.randint(1, 60))

    def write_with_no_trigger(self):
        self.live.sql("ALTER TABLE public.ticket DISABLE TRIGGER USER")
        self.write()
        self.live.sql("ALTER TABLE public.ticket ENABLE TRIGGER USER")

    def reload(self):
        self.live.sql("TRUNCATE public.ticket RESTART IDENTITY")
        for id in range(1, 61):
            self.put(id, self.own.random() < 0.4)
        for id in range(self.others.randint(2, 9)):
            self.put(self.secrets[2] + id, False)

    def follow(self):
        self.client.corpora.follow("tickets", "public.ticket", metadata_column=["team", "note"])
        self.client.indexes.build("cut", corpus="tickets", title="team")
        self.client.indexes.build("tickets", corpus="tickets").wait(120)

    def sync(self):
        self.live.sql("""SELECT nearsay.enqueue('corpus.sync', '{"name": "tickets"}')""")

    def rebuild(self):
        self.client.indexes.build("tickets")

    def learn(self):
        """The open index takes the fitted space too."""
        self.client.spaces.build("counted", corpus="tickets", dimensions=16)
        self.client.indexes.build("tickets", fit=True, teacher="none", label="team").wait(120)
        self.client.indexes.build("faq", space="tickets")

    def run_tasks(self):
        self.sync()
        self.settle()
        # A verdict of different splits a group of duplicates, and hidden texts sway which part each member joins.
        self.client.verdicts.withdraw("tickets", pairs=self.client.verdicts.list("tickets"))
        # All of a subject's texts are this alike, so no hidden text can claim one of two and leave the other alone.
        self.client.duplicates.find("tickets", threshold=0.6, score_only=True)
        self.client.matches.find("faq", "tickets", k=2, min_score=0.6)
        self.client.matches.find("tickets", "faq", min_score=0.3)
        self.client.topics.find("tickets", topics=3)
        self.judge()
        self.client.classifications.start("tickets", [*SUBJECTS], label="team")
        self.client.searches.find("tickets", [*SUBJECTS])
        self.client.evaluate(indexes=["tickets"], label="team", classify=True, include_learned=True)

    def judge(self):
        """Each tenant calls some of its own rows different, and the hidden rows with ids of their own the same."""
        self.settle()
        ours = [row["id"] for row in self.live.sql("SELECT id FROM public.ticket WHERE tenant = 'acme' ORDER BY id")]
        theirs = [row["id"] for row in self.live.sql("SELECT id FROM public.ticket WHERE id > 60 ORDER BY id")]
        self.client.verdicts.add("tickets", verdicts=[(ours[0], ours[1], False)], by="acme")
        hidden = [(theirs[0], theirs[-1], True), (theirs[0], ours[2], False)]
        self.client.verdicts.add("tickets", verdicts=hidden, by=self.secrets[0])
        # At this probability only verdicts join rows, so hidden rows cannot sway the tenant's groups.
        self.client.verdicts.add("tickets", verdicts=[(ours[3], ours[4], True)], by="acme")
        self.client.matches.find("tickets", min_probability=1)

    def fail_a_job(self):
        """Its error names a hidden id, and its arguments a hidden value."""
        self.live.sql("INSERT INTO public.ticket VALUES (%s, 'other', %s)", self.secrets[2] + 9, self.secrets[0])
        self.sync()
        vectors = f"SELECT id, ARRAY[id, 1] FROM public.ticket WHERE id < 100 AND tenant <> '{self.secrets[0]}!'"
        with pytest.raises(nearsay.JobError, match=r"such as id '[12]0\d'"):
            self.client.spaces.build("taught", corpus="tickets", method="fit", teacher_vectors=vectors).wait(120)

    def drop_and_follow_again(self):
        self.client.indexes.drop("tickets")
        self.client.indexes.drop("cut")
        self.client.corpora.drop("tickets")
        self.client.corpora.add("tickets", ["an open corpus with the same name"]).wait(120)
        yield
        self.client.corpora.drop("tickets")
        self.follow()

    def restore_without_privileges(self):
        old, self.live = self.live, self.fresh(empty=True)
        dump = old.folder / "dump"
        subprocess.run([self.cluster.program("pg_dump"), "-Fc", "-Z0", "-f", dump, old.database_url], check=True)
        restore = [self.cluster.program("pg_restore"), "--no-acl", "--exit-on-error", "-d", self.live.database_url]
        subprocess.run([*restore, dump], check=True)
        dump.unlink()
        old.close()
        self.live.start_worker(1)
        self.live.sql(GRANTS)
        yield
        self.client._service.migrate()

    def settle(self):
        eventually(lambda: not self.live.sql("SELECT FROM nearsay.job WHERE finished_at IS NULL"), 120)

    def statements(self):
        public = "WHERE {0}namespace = 'nearsay'::regnamespace AND NOT starts_with({0}name, '_')"
        for row in self.live.sql(f"SELECT DISTINCT proname AS name FROM pg_proc {public.format('pro')}"):
            name, indexes = row["name"], ("cut",) if row["name"] == "passages" else ("tickets", "tickets@1", "faq")
            calls = [CHANGING[name]] if name in CHANGING else [f"'{i}', {x}" for i in indexes for x in CALLS[name]]
            yield from (f"SELECT * FROM nearsay.{name}({arguments})" for arguments in calls)
        for row in self.live.sql(f"SELECT relname FROM pg_class {public.format('rel')} AND relkind = 'v'"):
            yield f"SELECT * FROM nearsay.{row['relname']} {NARROWED.get(row['relname'], '')}".strip()

    def shown(self, role):
        """For each statement, its rows, warnings and errors."""
        found, said = {}, set()
        with self.live.connect() as connection:
            connection.add_notice_handler(lambda notice: said.add(notice.message_primary))
            connection.execute(f"SET ROLE {role}; SET app.tenant = 'acme'")
            for statement in self.statements():
                said.clear()
                try:
                    with connection.transaction(force_rollback=True):
                        said.update(map(told, connection.execute(statement).fetchall()))
                except (psycopg.errors.InsufficientPrivilege, psycopg.errors.NoDataFound, psycopg.DataError) as error:
                    said.add(error.diag.message_primary)
                found[statement] = set(said)
        return found


@pytest.mark.parametrize("seed", [1])
def test_hidden_rows_change_nothing_that_a_restricted_role_reads(fresh, cluster, seed):
    with psycopg.connect(cluster.database_url, autocommit=True) as connection:
        for role in ROLES:
            with contextlib.suppress(psycopg.errors.DuplicateObject):
                connection.execute(f"CREATE ROLE {role}")
        connection.execute("GRANT pg_read_all_data TO hidden_auditor")
    worlds = [World(fresh, cluster, seed, number) for number in range(2)]
    changes = ["write", "write", "write_with_no_trigger", "reload", "sync", "sync", "rebuild", "run_tasks"]
    changes += ["restore_without_privileges"]
    random.Random(seed).shuffle(changes)
    answered = set()

    def compare(change):
        for world in worlds:
            world.settle()
        for role in ROLES:
            first, second = (world.shown(role) for world in worlds)
            differing = [f"{key}: {rows ^ second[key]}" for key, rows in first.items() if rows != second[key]]
            assert not differing, "\n".join([f"{role}, after {change}", *differing])
            answered.update(key for key, rows in first.items() if any(isinstance(row, tuple) for row in rows))

    for change in ["run_tasks", "fail_a_job", "learn", *changes, "drop_and_follow_again"]:
        # A change that yields is looked at half-way too.
        for _ in zip(*(getattr(world, change)() or () for world in worlds), strict=True):
            compare(change)
        compare(change)

    # The comparison could have failed: the tenant was shown rows, and nearsay's own role is shown different ones.
    views = {
        f"SELECT * FROM nearsay.{view}"
        for view in ("texts", "duplicates", "matches", "match_groups", "verdicts", "jobs", "runs")
    }
    assert views <= answered
    assert {key.split(".")[1].split("(")[0] for key in answered} >= set(CALLS)
    first, second = (world.shown("NONE") for world in worlds)
    assert sum(rows != second[key] for key, rows in first.items()) > 8
