from support.browser import visit
from support.manuscripts import mixed

__all__ = ["mixed", "visit"]
