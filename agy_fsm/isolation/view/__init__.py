"""The private view: a Linux mount namespace in which some folders are not what they are for everyone else."""
