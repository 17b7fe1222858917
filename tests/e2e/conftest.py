from ..signals import pass_on_no_deafness

pass_on_no_deafness()
