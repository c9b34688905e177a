"""Redis as other people run it."""

import subprocess
import traceback

import pytest

import nearsay
from certificates import self_signed
from deployment import Deployment
from nearsay.store import broker
from nearsay.store.database import connect


def start_redis(programs, *arguments):
    port = programs.free_port()
    programs.start(port, "redis-server", "--bind", "127.0.0.1", "--save", "", "--port", port, *arguments)
    return port


def length_after_sending(url):
    with broker.sender(url) as sender:
        sender.send(0, "long")
        return sender.length("long")


def runs_a_job(fresh, url, tmp_path):
    database = fresh()
    live = Deployment(database.database_url, url, tmp_path)
    database.cleanups.callback(live.close)
    # Another program's setting must not draw the worker away.
    live.environment["CELERY_BROKER_URL"] = f"redis+socket://{tmp_path}/nothing"
    live.start_worker(1)
    return live.client.corpora.add("sent", ["a text"]).wait(90)["added"] == 1


def test_a_certificate_and_its_name_are_verified_unless_the_url_says_not_to(programs, fresh, tmp_path):
    ports = {}
    for name, names in (("right", "IP:127.0.0.1"), ("wrong", "DNS:elsewhere.invalid")):
        make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.crt"
        make += f" -subj /CN={name} -addext subjectAltName={names}"
        subprocess.run([programs.find("openssl"), *make.split()], cwd=programs.folder, check=True, capture_output=True)
        ports[name] = port = programs.free_port()
        serve = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file {name}.crt --tls-key-file {name}.key"
        programs.start(port, "redis-server", *serve.split(), "--tls-auth-clients", "no", "--save", "")
    right, wrong = (f"rediss://127.0.0.1:{port}/0" for port in ports.values())
    for url in (right, f"{right}?ssl_check_hostname=false", f"{wrong}?ssl_ca_certs={programs.folder}/wrong.crt"):
        with pytest.raises(nearsay.InputError, match=r"certificate is not trusted.*ssl_ca_certs"):
            length_after_sending(url)
    assert length_after_sending(f"{wrong}?ssl_cert_reqs=CERT_NONE") == 1
    assert runs_a_job(fresh, f"{right}?ssl_ca_certs={programs.folder}/right.crt", tmp_path)


def test_a_sentinel_leads_to_its_master(programs, fresh, tmp_path):
    master, port = start_redis(programs, "--requirepass", "a/b"), programs.free_port()
    (programs.folder / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watch\n"
        f"sentinel monitor main 127.0.0.1 {master} 1\nsentinel auth-pass main a/b\n"
    )
    programs.start(port, "redis-server", "sentinel.conf", "--sentinel")
    address = f"sentinel://:a%2Fb@127.0.0.1:{port}"
    url = f"{address};{address}/2?master_name=main&sentinel_password=watch"
    assert length_after_sending(url) == 1
    assert length_after_sending(f"redis://:a%2Fb@127.0.0.1:{master}/2") == 2
    assert runs_a_job(fresh, url, tmp_path)


def test_a_sentinel_over_tls_leads_to_its_master_and_is_verified(programs, fresh, tmp_path):
    certificate, key = self_signed(programs.folder)
    tls = f"bind 127.0.0.1\nport 0\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-ca-cert-file {certificate}\n"
    master, port = programs.free_port(), programs.free_port()
    (programs.folder / "master.conf").write_text(f'{tls}tls-port {master}\nsave ""\n')
    (programs.folder / "sentinel.conf").write_text(
        f"{tls}tls-port {port}\ntls-replication yes\nsentinel monitor main 127.0.0.1 {master} 1\n"
    )
    programs.start(master, "redis-server", "master.conf")
    programs.start(port, "redis-server", "sentinel.conf", "--sentinel")
    # Both servers ask for a client's certificate.
    url = f"sentinel://127.0.0.1:{port}/0?master_name=main&ssl_certfile={certificate}&ssl_keyfile={key}"
    with pytest.raises(nearsay.InputError, match="certificate is not trusted"):
        length_after_sending(url)
    assert length_after_sending(f"{url}&ssl_cert_reqs=none") == 1
    assert runs_a_job(fresh, f"{url}&ssl_ca_certs={certificate}", tmp_path)


def test_cluster_mode_is_refused_in_one_line(programs, fresh):
    port = start_redis(programs, "--cluster-enabled", "yes", "--cluster-port", programs.free_port())
    assert "cluster mode" in fresh().refusal("worker", BROKER_URL=f"redis://127.0.0.1:{port}/0")
    for database in (0, 1):
        with pytest.raises(nearsay.InputError, match="cluster mode"):
            length_after_sending(f"redis://127.0.0.1:{port}/{database}")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        *((f"redis://:s3c{sign}ret@127.0.0.1:1/0", "percent-encode") for sign in "/?#;["),
        ("redis://:123/s3cret@127.0.0.1:1/0", "percent-encode"),
        ("amqp://:s3cret@127.0.0.1:1", "not a Redis URL"),
        ("sentinel://:s3cret@127.0.0.1:1", "master_name"),
        ("rediss://:s3cret@127.0.0.1:1?ssl_cert_reqs=maybe", "required or none"),
        ("rediss://:s3cret@127.0.0.1:1?ssl_verify=no", "choose from"),
        ("redis://:s3cret@127.0.0.1:1?colour=red", "option"),
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, cause):
    with pytest.raises(nearsay.InputError, match=cause) as refusal:
        length_after_sending(url)
    assert "s3c" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("password", ["s3c/ret", "ret@s3c"])
def test_so_is_a_database_url(password):
    with pytest.raises(nearsay.InputError, match="%2F and %40") as refusal:
        connect(f"postgresql://me:{password}@127.0.0.1:1/db")
    assert "s3c" not in str(refusal.value)
