from support.lab_command import new_lab, pawl_lab  # noqa: F401
