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


def is_worker(process, seconds_of_work):
    return "popen_loky" in " ".join(process.cmdline()) and sum(process.cpu_times()[:2]) >= seconds_of_work


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("seconds_of_work", [0, 2], ids=["as they start", "as they work"])
def test_ctrl_c_stops_the_workers_and_leaves_no_file(tmp_path, seconds_of_work):
    command = [sys.executable, "-c", PROGRAM, "demo", "--out", "report"]
    with psutil.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len([child for child in process.children() if is_worker(child, seconds_of_work)]) < 2:
            with pytest.raises(psutil.TimeoutExpired):
                process.wait(0.02)
        workers = process.children()
        for own in (process, *workers):  # as a terminal does
            own.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130
    assert said == ""
    assert all(own.status() == psutil.STATUS_ZOMBIE for own in psutil.wait_procs(workers, 5)[1])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
