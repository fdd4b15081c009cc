import os
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitid.service.runtime.processes import MAX_RESTART_DELAY_S, restart_delay_s
from tests.harness import wait_for


@given(st.integers(0, 10**6))
def test_restarts_come_ever_later_up_to_a_limit(failures):
    assert 0 == restart_delay_s(0) <= restart_delay_s(failures) <= restart_delay_s(failures + 1)
    assert restart_delay_s(1) < restart_delay_s(2) < restart_delay_s(failures + 1024) == MAX_RESTART_DELAY_S


@pytest.mark.long
def test_a_hung_worker_is_replaced(start_service):
    service = start_service({"a": {"source": "/dev/video99"}}).ready()
    os.kill(hung := service.pid("capture-a"), signal.SIGSTOP)
    wait_for(lambda: service.pid("capture-a") != hung, 30)
    assert [entry["worker"] for entry in service.log("worker hung")] == ["capture-a"]
