"""How fast Matinee serves and builds, beside a peer and the limit of its transport."""
