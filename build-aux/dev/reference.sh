# ./dev reference.

command_reference() {
    need_packages python3
    /usr/bin/python3 build-aux/element_reference.py
}
