"""Ready-made scenes for the site and the report page.

Each is drawn in its final state here, from derived tables. Its script only adds motion, controls and cards.
"""

from ledgerpress.press.scenes.catalog import SCENES, supported
from ledgerpress.press.scenes.director import Director

__all__ = ["SCENES", "Director", "supported"]
