from tests.report.conftest import visit

__all__ = ["visit"]
