"""Faults on real processes, for the quick set in tests/faults and the soak in benchmarks/soak.py.

The workers are frozen at a random moment when one of them is inside a step, so no fault misses its job.
"""

import hashlib
import json
import os
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil

import toy_cells
from deployment import Deployment, eventually
from nearsay.embedded.servers import Servers
from rig_faults import FAULTS
from rig_jobs import FILED, JOBS, NAME, prepare


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Rig:
    def __init__(self, folder, home=None):
        self.webhook = HTTPServer(("127.0.0.1", 0), Webhook)
        self.webhook.received = []
        threading.Thread(target=self.webhook.serve_forever, daemon=True).start()
        self.servers = Servers(home or folder / "servers")
        self.servers.start_database()
        self.servers.start_broker()
        self.live = Deployment(
            self.servers.database_url,
            self.servers.broker_url,
            folder,
            LEASE_SECONDS=2,
            WEBHOOK_URL=f"http://127.0.0.1:{self.webhook.server_port}/",
        )
        self.client = self.live.client
        self.start_processes()
        prepare(self, folder)
        self.imports = 0
        self.undisturbed, self.steps = {}, {}
        for kind, (start, outcome) in JOBS.items():
            job = start(self)
            self.undisturbed[kind] = outcome(self, job.wait(120))
            self.steps[kind] = len(self.live.sql("SELECT FROM nearsay.job_step WHERE job_id = %s", job.id))

    def start_processes(self):
        self.workers = [self.live.start_worker(1), self.live.start_worker(1)]
        self.beat = self.live.start("beat")

    def close(self):
        self.webhook.shutdown()
        self.webhook.server_close()
        self.live.close()
        self.servers.stop()

    def survive(self, kind, fault, rng, step_name=None):
        """Run one job through one fault, and assert that all is as it would have been without.

        The fault meets a step with the given name, or else a random one.
        """
        start, outcome = JOBS[kind]
        step = None
        while step is None:
            before = self.visible()
            job = start(self)
            step = self.catch(job, 0 if step_name else rng.randrange(self.steps[kind]), step_name)
            if step is None:
                outcome(self, job.wait(60))
        try:
            # A step caught as it commits has done its work.
            assert self.visible() == before or job.status().state == "succeeded", "something half-built shows"
            FAULTS[fault](self, job, step)
        finally:
            self.signal(signal.SIGCONT, *self.workers)
        assert self.client.search(NAME, "card1 fee2").hits, "the previous version does not answer"
        assert toy_cells.nearest(self.live, FILED, toy_cells.RECORDS[0])[0] == "f0"
        assert outcome(self, job.wait(180)) == self.undisturbed[kind]
        eventually(lambda: self.live.leftovers() == [])
        assert self.live.sql("SELECT FROM nearsay.job_upload") == []

    def catch(self, job, steps_done, name):
        """Freeze the workers inside a step of the job. None if the job ended first."""
        look = """
            SELECT j.finished_at, s.id, s.attempts, split_part(s.worker, ':', 2)::int AS pid
            FROM nearsay.job j LEFT JOIN nearsay.job_step s ON s.job_id = j.id AND s.state = 'running'
                AND (SELECT count(*) FROM nearsay.job_step WHERE job_id = j.id AND state = 'done') >= %s
                AND s.name IS NOT DISTINCT FROM coalesce(%s, s.name)
            WHERE j.id = %s"""
        with self.live.connect() as connection:
            while not (step := connection.execute(look, (steps_done, name, job.id)).fetchone())["finished_at"]:
                if step["id"]:
                    self.signal(signal.SIGSTOP, *self.workers)
                    eventually(self.are_frozen)
                    if connection.execute(look, (steps_done, name, job.id)).fetchone() == step:
                        return step
                    self.signal(signal.SIGCONT, *self.workers)
                time.sleep(0.002)
        return None

    def visible(self):
        client = self.client
        return (
            [(corpus.name, corpus.texts) for corpus in client.corpora.list() if corpus.texts],
            [(info.name, info.version) for info in (*client.spaces.list(), *client.indexes.list())],
            # A firing's evaluation is a job of its own, which ends before it.
            len(self.live.sql("SELECT FROM nearsay.runs WHERE dataset IS DISTINCT FROM 'nightly@1'")),
            len(self.live.sql("SELECT FROM nearsay.reports UNION ALL SELECT FROM nearsay.dataset_version")),
            self.live.sql("SELECT job FROM nearsay.result WHERE draft_of IS NULL ORDER BY 1"),
        )

    def signal(self, number, *workers):
        for worker in workers:
            os.killpg(worker.pid, number)

    def are_frozen(self):
        parents = [psutil.Process(worker.pid) for worker in self.workers]
        family = [each for parent in parents for each in (parent, *parent.children())]
        return all(each.status() in ("stopped", "zombie") for each in family)

    def complaints(self, words):
        return sum(log.read_text().count(words) for log in self.live.folder.glob("worker-*.log"))

    def holder(self, step):
        return next(worker for worker in self.workers if worker.pid == os.getpgid(step["pid"]))

    def digest(self, query, *parameters):
        rows = self.live.sql(query, *parameters)
        assert rows
        return hashlib.sha256(repr(rows).encode()).hexdigest()
