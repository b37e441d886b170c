"""`Predictor` in a process of its own: with nothing but NumPy, and behind the manual's service."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from tests.predictor.test_predictor import as_records

ROOT = Path(__file__).parents[2]
# `make test` names an environment that holds only the wheel and NumPy.
PYTHON = os.environ.get("RAREKIN_BARE_PYTHON", sys.executable)
SCRIPT = """
import json, sys
from pathlib import Path
before = set(sys.modules)
from rarekin import Predictor
predictor, records = Predictor.load(sys.argv[1]), json.load(sys.stdin)
answers = predictor.predict_proba(records).tolist(), repr(predictor.explain(records[0]))
for path in Path(sys.argv[2]).glob("*.rk"):
    Predictor.load(path)
packages = {name.partition(".")[0] for name in set(sys.modules) - before}
print(json.dumps([*answers, sorted(packages - sys.stdlib_module_names)]))
"""


def test_it_needs_only_numpy(saved, claims, tmp_path):
    (model, path), X = saved, claims[0][:20]
    done = subprocess.run(
        [PYTHON, "-c", SCRIPT, path, ROOT / "tests/model_files/v1"],
        input=json.dumps(as_records(X)),
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    probabilities, explanation, packages = json.loads(done.stdout)
    assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-12)
    assert explanation == repr(model.explain(X[:1]))
    assert packages == ["numpy", "rarekin"]


@pytest.mark.skipif(os.name == "nt", reason="passes a socket to the server")
@pytest.mark.parametrize("saved", ["RarekinClassifier"], indirect=True)
def test_the_manuals_web_service(saved, claims):
    (model, path), X = saved, claims[0][:20]
    page = (ROOT / "docs/serving.md").read_text("utf-8")
    path.with_name("service.py").write_text(re.search("# service.py\n(.*?)```", page, re.S)[1])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "service:app", "--fd", str(listener.fileno())]
        server = subprocess.Popen(command, cwd=path.parent, pass_fds=[listener.fileno()])
        client = http.client.HTTPConnection(*listener.getsockname(), timeout=60)

    def post(body):
        client.request("POST", "/score", json.dumps(body), {"Content-Type": "application/json"})
        response = client.getresponse()
        return response.status, json.load(response)

    try:
        records = as_records(X)
        status, answer = post(records)
        assert status == 200
        assert answer["classes"] == model.classes_.tolist()
        assert_allclose(answer["probabilities"], model.predict_proba(X))
        assert post(records[3])[1]["probabilities"] == answer["probabilities"][3:4]
        status, answer = post({"amount": 1})
        assert status == 422
        assert "stolen" in answer["detail"]
    finally:
        client.close()
        server.terminate()
        server.wait()
