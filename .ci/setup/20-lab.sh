# What Qt needs to draw the lab's screens, and the keyboard layouts that the tests type on.
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends libegl1 libxkbcommon0 libdbus-1-3 libglib2.0-0 xkb-data >/dev/null
