"""From tracks to alerts: rules, duplicates, the store, and the operator's commands."""
