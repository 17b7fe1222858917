"""A review of changes: the diff that we make, what agy is asked about it, and the check of its findings."""
