"""Quality checks of a record. They report anomalies and modify no value."""
