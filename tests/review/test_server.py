import _thread
import json
import signal
import socket
import subprocess
import sys
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import nibabel as nib
import numpy as np
import pytest

from custom_components import InputError
from custom_components.review.routes import make_app
from custom_components.review.server import review, serving
from custom_components.review.session import ReviewSession
from tests.review.sessions import do, session_of, without_lv
from tests.support.dicom import PATIENT, classic, save_dicom
from tests.support.running import ROOT, infer
from tests.support.store import TINY, correct, everything_in, holds_mask, lv_ml

TAKE_OUT = {"action": "take_out", "slice": 3, "frames": [0], "ventricle": "lv"}


@pytest.fixture
def client(result):
    with session_of(result.folder) as session:
        yield make_app(session, "secret").test_client()


def revision(client, case="lone"):
    return client.get(f"/secret/case?case={case}").json["revision"]


def test_it_refuses_other_secrets_hosts_and_origins(result, client):
    change, before = {**TAKE_OUT, "revision": revision(client)}, everything_in(result.folder)
    for path in ("/", "/secre/", "/secret2/cohort", "/cohort", "/é/", "/static/page.html"):
        assert client.get(path).status_code == 403
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example:80", "Origin": "http://localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
    ):
        assert client.get("/secret/cohort", headers=headers).status_code == 403
        assert client.post("/secret/act?case=lone", json=change, headers=headers).status_code == 403
    assert client.post("/secret/act?case=lone", data=json.dumps(change), content_type="text/plain").status_code == 415
    assert everything_in(result.folder) == before
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/secret/act?case=lone", json=change, headers=tunnel).status_code == 200


def test_it_serves_only_the_cohorts_pictures_and_tables(result, tmp_path, client):
    (tmp_path / "private.png").write_text("private")
    (result.folder / "other.csv").write_text("private")
    result.file("cine", "overlay.png").unlink()
    result.file("cine", "overlay.png").symlink_to(tmp_path / "private.png")
    for query in (
        *(
            "file?name=../private.png",
            "file?name=other.csv",
            "file?name=report.html",
            "case?case=..",
            "case?case=../in",
        ),
        *(f"picture?case=lone&name={name}" for name in ("record.json", "contours.js", "/../../../private.png")),
        "picture?case=cine&name=overlay.png",
    ):
        assert client.get(f"/secret/{query}").status_code == 404, query
    assert client.get("/secret/layer?case=lone&name=model").status_code == 400
    assert client.get("/secret/picture?case=lone&name=overlay.png").data.startswith(b"\x89PNG")
    assert client.get("/secret/file?name=results.csv").data == (result.folder / "results.csv").read_bytes()


def test_a_request_that_makes_no_sense_changes_nothing(result, client):
    own, before = revision(client, "cine"), everything_in(result.folder)
    stroke = {"action": "paint", "slice": 3, "frame": 0, "value": 3, "radius_mm": 3, "points": [[30, 30]]}
    for request in (
        *({**TAKE_OUT, **wrong} for wrong in ({"slice": -1}, {"frames": [10]}, {"frames": 0}, {"ventricle": "myo"})),
        *({**stroke, **wrong} for wrong in ({"value": 4}, {"points": [[1, None]]}, {"points": "x"}, {"radius_mm": 99})),
        {"action": "choose", "phase": "ED", "frame": int(result.rows["cine"]["es_frame"])},
        {"action": "judge", "verdict": "fine"},
        *({**stroke, "action": "outline", **wrong} for wrong in ({"value": 0}, {"before": "x"}, {"scar": True})),
        *({"action": action, "slice": 3, "frame": 0, "share": 0.5} for action in ("carry", "no_scar", "threshold")),
        *({**TAKE_OUT, "partners": wrong} for wrong in (3, [{"case": "lone", "revision": revision(client)}])),
        {"action": "note", "note": 5},
        {"action": "undo"},
        {"action": "redo"},
        {"action": "delete"},
    ):
        assert client.post("/secret/act?case=cine", json={**request, "revision": own}).status_code == 400, request
    assert client.post("/secret/act?case=cine", json={**TAKE_OUT, "revision": "old"}).status_code == 409
    assert everything_in(result.folder) == before


def test_it_listens_on_loopback_and_says_why_it_cannot_start(result, tmp_path, monkeypatch):
    bound, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda address: bound.append(address) or create(address))
    with session_of(result.folder) as session, serving(session) as address:
        assert bound == [("127.0.0.1", 0)] and len(urlsplit(address).path) > 30
        with pytest.raises(InputError, match="Cannot listen"), serving(session, urlsplit(address).port):
            pass
    with pytest.raises(InputError, match="holds no case"):
        ReviewSession(tmp_path / "in")


def test_a_record_cannot_put_an_expression_in_the_config(result, tmp_path):
    path, marker = result.file("lone", "record.json"), tmp_path / "ran"
    names = ["rv", "myo", "lv", f"$open({str(marker)!r}, 'w')"]
    path.write_text(json.dumps({**json.loads(path.read_text()), "class_names": names}))
    with pytest.raises(InputError, match="class_names"):
        ReviewSession(result.folder).case("lone")
    assert not marker.exists()


def test_the_browser_is_given_a_private_file_and_not_the_secret(result, monkeypatch, capsys, request):
    # A run in the background ignores Ctrl+C, and would wait for ever.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    given = []

    def open_browser(address):
        file = Path(url2pathname(urlsplit(address).path))
        given.extend([address, file, file.read_text(), file.parent.stat().st_mode])
        _thread.interrupt_main()

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", open_browser)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    review(result.folder)
    address, file, text, mode = given
    printed = capsys.readouterr().out.split()[3]
    assert urlsplit(printed).path.strip("/") not in address and f"url={printed}" in text
    assert mode & 0o077 == 0 and not file.exists()


def test_no_patient_detail_reaches_the_page_and_a_verdict_keeps_the_dicom_seg(tmp_path):
    save_dicom(tmp_path / "in" / "study", classic(TINY.image()[..., ::3], TINY.world_from_voxel))
    result = infer(tmp_path / "in", tmp_path / "out", dicom_seg=True)
    with session_of(result.folder) as session:
        client = make_app(session, "secret").test_client()
        answers = [client.get(f"/secret/{query}") for query in ("", "case?case=study", "sheet?case=study&slice=3")]
        assert [answer.status_code for answer in answers] == [200] * 3
        do(session, "study", "judge", verdict="accepted")
    pages = [result.folder / "report.html", *result.folder.rglob("*.js")]
    content = b"".join([*(answer.data for answer in answers), *(path.read_bytes() for path in pages)])
    assert not any(detail.encode() in content for detail in ("Zzyzx^", *PATIENT.values()))
    assert result.row["review"] == "accepted"
    assert PATIENT["PatientID"].encode() in result.file(suffix="seg_frame00.dcm").read_bytes()


# The server's own process dies while the mask is half written.
_DYING = """
import os, signal, sys
from custom_components.review.server import review

def replace(partial, path, replace=os.replace):
    if path.name == "lone_seg.nii.gz":
        os.truncate(partial, os.path.getsize(partial) // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    replace(partial, path)

os.replace = replace
review(sys.argv[1], browser=False)
"""


def test_a_kill_in_the_middle_of_a_save_loses_nothing_that_was_saved(result):
    corrected = correct(result.file("lone"), np.s_[:, :, 5])
    other = without_lv(result.mask("p_ES"), 3)
    with subprocess.Popen([sys.executable, "-c", _DYING, result.folder], stdout=subprocess.PIPE, cwd=ROOT) as server:
        try:
            address = urlsplit(server.stdout.readline().decode().split()[-1])

            def ask(query, body=None):
                connection = HTTPConnection(address.netloc, timeout=60)
                headers = {"Content-Type": "application/json"}
                connection.request("POST" if body else "GET", address.path + query, body and json.dumps(body), headers)
                return json.load(connection.getresponse())

            bases = {case: ask(f"case?case={case}")["revision"] for case in ("p_ES", "lone")}
            ask("act?case=p_ES", {**TAKE_OUT, "revision": bases["p_ES"]})
            with pytest.raises(ConnectionError):
                ask("act?case=lone", {**TAKE_OUT, "revision": bases["lone"]})
            assert server.wait(60) == -signal.SIGKILL
        finally:
            server.kill()
    np.testing.assert_array_equal(nib.load(result.file("lone")).dataobj, corrected)
    with session_of(result.folder) as session, serving(session):
        pass
    volumes_ml = [float(result.rows[case]["lv_ml"]) for case in ("lone", "p_ES")]
    assert volumes_ml == pytest.approx([lv_ml(corrected), lv_ml(other)], abs=0.01)
    assert holds_mask(result.folder / "lone" / "kept", corrected)
