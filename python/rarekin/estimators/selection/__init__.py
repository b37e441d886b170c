"""The selectors. Each is a small class that names its rule and how members are picked."""
