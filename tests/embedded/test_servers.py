import ctypes
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import kombu
import psutil
import psycopg
import pytest

from deployment import bare_environment
from nearsay.embedded.daemon import wait_for
from nearsay.embedded.layout import Layout
from nearsay.embedded.servers import Servers
from nearsay.errors import UnavailableError

START = """
import pathlib, sys
from nearsay.embedded.servers import Servers
servers = Servers(pathlib.Path(sys.argv[1]))
servers.start_database()
servers.start_broker()
print(servers.processes())
print(*sys.modules)
"""


def start_elsewhere(home):
    return subprocess.check_output([sys.executable, "-c", START, home], text=True, timeout=120).splitlines()


def ask(servers, statement):
    with psycopg.connect(servers.database_url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone() if cursor.description else None


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def crash(servers):
    pids = servers.processes().values()
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    assert wait_for(lambda: all(map(has_ended, pids)), 10)


def test_postgres_is_private_durable_and_has_pgvector_and_unicode(running, monkeypatch):
    monkeypatch.setenv("PGPORT", "6000")
    ask(running, "CREATE EXTENSION IF NOT EXISTS vector")
    assert ask(running, "SELECT '[0,0]'::halfvec <-> '[3,4]', lower('ÉЖ')") == (5, "éж")
    settings = {name: ask(running, f"SHOW {name}")[0] for name in ("listen_addresses", "fsync", "jit")}
    assert settings == {"listen_addresses": "", "fsync": "on", "jit": "off"}
    assert psutil.Process(running.processes()["postgres"]).uids().effective != 0


def test_the_broker_carries_a_message(running):
    with kombu.Connection(running.broker_url) as connection, connection.SimpleQueue("greetings") as queue:
        queue.put({"n": 1})
        assert queue.get(timeout=10).payload == {"n": 1}


def test_data_logs_and_sockets_are_closed_to_other_users(running, open_home):
    layout = Layout(open_home)
    folders = [layout.data, layout.logs, layout.state, layout.runtime / "postgres", layout.runtime / "broker"]
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}


def test_the_bundled_psql_accepts_the_url(running):
    command = [running.program("psql"), running.database_url, "-XAtc", "SELECT current_database()"]
    assert subprocess.check_output(command, text=True) == "nearsay\n"
    with pytest.raises(UnavailableError, match="'emacs' is not a bundled program"):
        running.program("emacs")


def test_finding_the_servers_running_restarts_nothing_and_imports_nothing_heavy(running, open_home):
    before = running.processes()
    processes, modules = start_elsewhere(open_home)
    assert processes == str(before)
    assert not {"rattler", "asyncio", "psycopg", "redis"} & set(modules.split())


def test_a_crash_with_a_busy_backend_loses_no_committed_row(running):
    ask(running, "CREATE TABLE kept AS SELECT 7 AS n")
    with psycopg.connect(running.database_url) as connection:
        backend = psutil.Process(connection.info.backend_pid)
        connection.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
        busy = f"SELECT state = 'active' FROM pg_stat_activity WHERE pid = {backend.pid}"
        assert wait_for(lambda: ask(running, busy)[0], 10)
        crash(running)
        assert running.processes() == {}
        assert not has_ended(backend.pid)
        running.start_database()
        connection.close()
    running.start_broker()
    assert has_ended(backend.pid)
    assert ask(running, "SELECT n FROM kept") == (7,)
    assert list(running.processes()) == ["postgres", "broker"]


def test_a_start_after_a_crash_waits_for_the_shared_memory_to_be_let_go(running, open_home):
    segment = int((Layout(open_home).data / "postmaster.pid").read_text().splitlines()[6].split()[1])
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    held = ctypes.c_void_p(libc.shmat(segment, None, 0))
    crash(running)
    threading.Timer(1.5, libc.shmdt, [held]).start()
    running.start_database()
    assert ask(running, "SELECT 7") == (7,)
    assert "pre-existing shared memory block" in running.log("postgres").read_text()


def test_a_crash_soon_after_the_first_migration_gives_no_id_out_twice(downloaded_home):
    servers = Servers(downloaded_home)
    servers.start_database()
    subprocess.run(
        [sys.executable, "-m", "nearsay", "migrate"],
        env=bare_environment() | {"NEARSAY_DATABASE_URL": servers.database_url},
        check=True,
    )
    next_id = "SELECT nextval(pg_get_serial_sequence('nearsay.space_version', 'id'))"
    ask(servers, f"CREATE TABLE taken AS {next_id}")
    crash(servers)
    servers.start_database()
    assert ask(servers, next_id) > ask(servers, "TABLE taken")


def test_after_a_reboot_a_process_that_got_an_old_number_is_left_alone(running, open_home):
    layout = Layout(open_home)
    crash(running)
    shutil.rmtree(layout.runtime)
    account = layout.database_account()
    bystander = subprocess.Popen(["/bin/sleep", "60"], start_new_session=True, user=account and account.pw_uid)
    try:
        for file in [layout.data / "postmaster.pid", *layout.state.glob("*.pid")]:
            file.write_text(f"{bystander.pid}\n" + file.read_text().partition("\n")[2])
        assert running.processes() == {}
        running.start_database()
        running.start_broker()
        assert ask(running, "SELECT 1") == (1,)
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()


def test_servers_whose_sockets_were_deleted_are_replaced(running, open_home):
    before = running.processes()
    shutil.rmtree(Layout(open_home).runtime)
    running.start_database()
    running.start_broker()
    assert all(map(has_ended, before.values()))
    assert ask(running, "SELECT 1") == (1,)


def test_a_copied_home_does_not_claim_the_originals_processes(running, open_home, tmp_path):
    shutil.copytree(open_home / "state", tmp_path / "state")
    assert Servers(tmp_path).processes() == {}
    Servers(tmp_path).stop()
    assert list(running.processes()) == ["postgres", "broker"]


def test_stop_ends_everything_and_a_failed_start_quotes_the_log(running, open_home):
    pids = list(running.processes().values())
    pids += [child.pid for child in psutil.Process(pids[0]).children()]
    running.stop()
    assert all(map(has_ended, pids))
    assert not Layout(open_home).runtime.exists()

    overrides = Layout(open_home).data / "postgresql.auto.conf"
    overrides.write_text("shared_preload_libraries = 'absent'\n")
    try:
        with pytest.raises(UnavailableError, match=r"did not start \(.*\"absent\".*\); see .*postgres.log$"):
            running.start_database()
    finally:
        overrides.write_text("")


def test_racing_starts_finish_a_cut_off_install_in_an_awkward_home(running, downloaded_home, tmp_path):
    servers = Servers(downloaded_home)
    prefix = Layout(downloaded_home).runtime / "programs"
    victim = subprocess.Popen([sys.executable, "-c", START, downloaded_home], start_new_session=True)
    while not (prefix / "lib").exists() and victim.poll() is None:
        time.sleep(0.002)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    assert not (prefix / "installed").exists()
    (downloaded_home / "database.new" / "half").mkdir(parents=True)

    def start_here():
        servers.start_database()
        servers.start_broker()
        return [str(servers.processes())]

    with ThreadPoolExecutor(4) as pool:
        starts = [pool.submit(start_elsewhere, downloaded_home) for _ in range(2)]
        starts += [pool.submit(start_here) for _ in range(2)]
    assert {start.result()[0] for start in starts} == {str(servers.processes())}
    assert servers.log("postgres").read_text().count("starting PostgreSQL") == 1
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700

    ask(servers, "CREATE EXTENSION vector; CREATE TABLE only_here ()")
    assert ask(running, "SELECT to_regclass('only_here')") == (None,)
    servers.stop()
    assert ask(running, "SELECT 1") == (1,)


def test_asking_and_stopping_make_no_files(tmp_path):
    servers = Servers(tmp_path / "home")
    assert servers.database_url.startswith("postgresql://nearsay@/nearsay?host=/")
    assert servers.processes() == {}
    servers.stop()
    assert list(tmp_path.iterdir()) == []


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match=r"^cannot use .*file/home \(Not a directory\); set NEARSAY_HOME"):
        Servers(tmp_path / "file" / "home").start_database()


def test_a_socket_folder_that_is_not_private_is_refused(tmp_path):
    runtime = Layout(tmp_path.resolve()).runtime
    runtime.mkdir()
    try:
        runtime.chmod(0o777)
        with pytest.raises(UnavailableError, match="is not this user's private folder"):
            Servers(tmp_path).start_database()
    finally:
        runtime.rmdir()


def test_a_failed_download_gives_its_cause_and_a_remedy(tmp_path, monkeypatch):
    offline = tmp_path / "offline"
    offline.write_text("#!/bin/sh\necho 'error: no route to the channel'\nexit 1\n")
    offline.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(offline))
    servers = Servers(tmp_path / "home")
    with pytest.raises(UnavailableError, match=r"\(no route to the channel\); check the network"):
        servers.start_database()
    servers.stop()


def test_an_unsupported_platform_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "", "", "", "riscv64")))
    servers = Servers(tmp_path)
    with pytest.raises(UnavailableError, match="on riscv64; set NEARSAY_DATABASE_URL"):
        servers.start_database()
    servers.stop()
