from tests.runner.conftest import project

__all__ = ["project"]
