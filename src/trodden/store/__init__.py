"""Where requests wait to become sessions: in memory, spilled to disk, in a store of history, or on a cluster."""
