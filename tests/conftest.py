import signal

import pytest
from hypothesis import HealthCheck, settings

from rarekin import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# A run that a script starts in the background would ignore the Ctrl-C that tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=_core.simd_levels(), scope="module")
def simd_level(request):
    """Run a test on every instruction set that the machine has."""
    _core.use_simd_level(request.param)
    yield request.param
    _core.use_simd_level(_core.simd_levels()[0])
