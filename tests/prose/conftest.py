from support.manuscripts import draft

__all__ = ["draft"]
