from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import sepcat.states.algebra  # noqa: F401  (loads the BLAS that the limit applies to)

threadpool_limits(1)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=20, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
