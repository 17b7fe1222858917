"""Starting a program so that neither it nor anything that it starts can outlive us."""
