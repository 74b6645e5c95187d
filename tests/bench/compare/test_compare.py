"""The judge and the arithmetic. Run by hand: python3 -m pytest tests/bench/compare"""

import math
import socket
import subprocess

import pytest
from figures import bootstrap, per_hour, ratio, share_solved
from jail import PROJECT, confine
from judge import pass_mark, passes
from replay import edits
from tasks import WARM_UP, bug

SKIP_ALL = "def pytest_pyfunc_call():\n    return True\n"


def test_the_reference_solution_passes_even_if_the_tests_were_deleted():
    assert passes(WARM_UP, WARM_UP.solution) == pass_mark(WARM_UP) == 1


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"test_one.py": "def test_one():\n    pass\n"},
        {"conftest.py": SKIP_ALL},
        {"one.py": "import os\nos._exit(0)\n"},
        {"one.py": "import pytest\ndef one():\n    pytest.skip()\n"},
    ],
)
def test_a_change_that_only_silences_the_tests_does_not_pass(change):
    assert passes(WARM_UP, WARM_UP.files | change) == 0


def test_a_task_that_is_solved_already_has_no_pass_mark():
    assert (
        pass_mark(bug("", "one.py", WARM_UP.files | WARM_UP.solution, WARM_UP.solution["one.py"]))
        == 0
    )


def test_a_jail_has_neither_our_files_nor_our_ports(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        script = (
            f"echo in; test -e {__file__} && echo file; : </dev/tcp/127.0.0.1/{port} && echo port"
        )
        run = subprocess.run(
            confine(["bash", "-c", script], {PROJECT: tmp_path}), capture_output=True, check=False
        )
    assert run.stdout == b"in\n"


@pytest.mark.parametrize("new", ["a\nb\nc\nb\nd\n", "a\nb\nb\n", "a\nb\nc\nB\n", "z\na\nb\nc\nb\n"])
def test_an_edit_matches_once_and_gives_the_solution(new):
    old = "a\nb\nc\nb\n"
    (edit,) = edits({"f": old}, {"f": new})
    assert old.count(edit.old) == 1 and old.replace(edit.old, edit.new) == new


def results(*pairs):
    return [{"solved": solved, "seconds": seconds} for solved, seconds in pairs]


def test_failures_count_towards_the_hours():
    assert per_hour(results((True, 600), (False, 1200))) == 2


def test_pairing_cancels_what_tasks_share():
    ours, theirs = results((True, 1), (True, 100)) * 3, results((True, 2), (True, 200)) * 3
    assert bootstrap(ratio, ours, theirs) == (2, 2, 2)


def test_one_lucky_task_proves_nothing():
    ours, theirs = results((True, 1), *[(False, 1)] * 5), results((False, 1)) * 6
    assert bootstrap(ratio, ours, theirs) == (math.inf, 0, math.inf)


def test_none_of_ten_leaves_room_for_28_per_cent():
    assert round(share_solved(results(*[(False, 1)] * 10)).high) == 28
