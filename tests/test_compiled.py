import os
import subprocess
import sys


def test_an_edited_callee_is_never_run_stale(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from callee import answer\n"
        "from fitter.compiled import kernel\n"
        "@kernel\n"
        "def ask(): return answer()\n"
        "print(ask())\n"
    )

    def run(answer):
        (tmp_path / "callee.py").write_text(
            "from numba.extending import register_jitable\n"
            "@register_jitable\n"
            f"def answer(): return {answer}\n"
        )
        command, env = [sys.executable, "-B", tmp_path / "caller.py"], dict(os.environ)
        env.pop("NUMBA_CACHE_DIR", None)
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=env)
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [(1, True), (1, False), (2, True)]
