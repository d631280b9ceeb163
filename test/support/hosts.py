"""Machines of a test's own: network namespaces, each with loopback and its own shared memory."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from support.running import ROOT
from uav_detector.ros.launch.planning import local_environment

PATIENCE = 180
_HOLD = "ip link set lo up && mount -t tmpfs none /dev/shm && echo up && exec cat"


class Host:
    """`environment` starts as a shell's does, with no DDS profile."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        folder.mkdir()
        command = ["unshare", "--net", "--mount", "sh", "-c", _HOLD]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.enter_context(holder)
        if not holder.stdout.readline():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root, for namespaces")
        self.pid = holder.pid
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", f"--wd={ROOT}"]
        self.environment = {k: v for k, v in os.environ.items() if k not in local_environment()}
        homes = ("XDG_STATE_HOME", "XDG_DATA_HOME", "ROS_HOME")
        self.environment.update(dict.fromkeys(homes, str(folder)))
        paths = [str(ROOT), str(ROOT / "test"), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment["PYTHONPATH"] = os.pathsep.join(paths)

    def ip(self, words):
        subprocess.run([*self._enter, "ip", *words.split()], check=True)

    def python(self, name, *arguments, **variables):
        """Start Python here. It and its children are killed at the end."""
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                [*self._enter, sys.executable, "-u", *map(str, arguments)],
                stdout=log,
                stderr=log,
                env={**self.environment, **variables},
                start_new_session=True,
            )
        self._stack.callback(_kill, process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()


def _kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def hosts(folder, *names):
    with ExitStack() as stack:
        yield [Host(folder / name, stack) for name in names]


def plug(drone, laptop, address="10.7.0.1"):
    """Join two hosts by an interface `radio`. The laptop is 10.7.0.2."""
    drone.ip(f"link add radio type veth peer name radio netns {laptop.pid}")
    for host, own in ((laptop, "10.7.0.2"), (drone, address)):
        host.ip(f"address add {own}/24 dev radio")
        host.ip("link set radio up")


def wait_for(what, done):
    deadline = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < deadline, f"waited {PATIENCE} s for {what}"
        time.sleep(0.1)


def talk(host, name, **variables):
    """Start `support.programs.talker`."""
    return host.python(name, "-m", "support.programs.talker", name, **variables)


def hears(host, name, other, times=1):
    wanted = host.log(name).count(f"heard {other}") + times
    wait_for(f"{name} to hear {other}", lambda: host.log(name).count(f"heard {other}") >= wanted)
