"""From a user's pool to compiled members and a selection set."""
