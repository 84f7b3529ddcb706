import signal
import subprocess
import sys

import psutil
import pytest

# The command itself, but with its work shared out at once, and long enough to be caught.
PROGRAM = """
import cardiostat as cs
from cardiostat.cli import main
cs.analyze = lambda formula, data, **_: cs.compare_models(formula, data, resamples=cs.vfold(10, repeats=99), workers=2)
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_stops_the_workers_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-c", PROGRAM, "demo", "--out", "report"]
    with psutil.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len([own for own in process.children() if sum(own.cpu_times()[:2]) > 2]) < 2:
            with pytest.raises(psutil.TimeoutExpired):
                process.wait(0.1)
        workers = process.children()
        for own in (process, *workers):  # as a terminal does
            own.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130
    assert "Traceback" not in said
    assert all(own.status() == psutil.STATUS_ZOMBIE for own in psutil.wait_procs(workers, 5)[1])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
