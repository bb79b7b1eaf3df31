export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends \
  libfluidsynth3 fluid-soundfont-gm musescore-general-soundfont-small \
  xvfb xdotool x11-xkb-utils pulseaudio pulseaudio-utils libasound2-plugins libportaudio2 libusb-1.0-0 \
  libgl1 libgl1-mesa-dri libglu1-mesa fontconfig fonts-dejavu-core fonts-noto-core fonts-noto-cjk \
  chromium libatomic1 g++ pkg-config libasound2-dev >/dev/null
