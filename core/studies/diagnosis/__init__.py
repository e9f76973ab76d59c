"""Why a run is below peak, and what would help."""
