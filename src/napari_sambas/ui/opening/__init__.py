"""From a path to a scan: the progress dialog and the series picker."""
