"""What `/metrics` tells Prometheus. No label holds anything that a caller wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Metrics:
    def __init__(self) -> None:
        self.registry = kept = CollectorRegistry()
        ProcessCollector(registry=kept)
        self._requests = Counter("zoo_requests", "Requests that were answered.", ["route", "status"], registry=kept)
        self._seconds = Histogram("zoo_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=kept)
        self.queued = Gauge("zoo_queued_requests", "Requests that are accepted and not done.", ["lane"], registry=kept)
        self.lines = Counter("zoo_lines", "Lines and passages that were translated.", ["model"], registry=kept)
        self.batches = Histogram("zoo_batch_requests", "Requests that shared a batch.", buckets=_SIZES, registry=kept)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
