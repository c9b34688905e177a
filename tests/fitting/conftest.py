import threading

import pytest
from huggingface_hub import constants

import toy_hub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with no models yet, which this process uses with an empty cache."""
    with toy_hub.Hub() as served:
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        template = served.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", served.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield served
        served.shutdown()
