#!/usr/bin/env bash
# Builds build/perfowl_VERSION_ARCHITECTURE.deb for the Debian or Ubuntu release that it runs on.
# Its maintainer is $DEBFULLNAME <$DEBEMAIL>, or else the author of the last commit.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
umask 022
# Standard output is the package's path alone, for `apt-get install ./$(...)`.
exec 3>&1 >&2

install_packages BUILD
build all
deploy/swift_demangle/build.sh
root=$PWD/build/debian/perfowl
rm -rf build/debian
DESTDIR=$root cmake --install build/release --prefix /usr --strip >/dev/null

# Each commit's package upgrades the one before it.
read -r _ release _ < <("$root/usr/bin/perfowl" --version)
version=$release+$(git rev-list --count HEAD 2>/dev/null || echo 0)
architecture=$(dpkg --print-architecture)
if [[ -n ${DEBEMAIL:-} ]]; then
  maintainer="${DEBFULLNAME:?Set DEBFULLNAME too} <$DEBEMAIL>"
else
  maintainer=$(git log -1 --format='%an <%ae>')
fi

# Where Debian keeps these.
mkdir -p "$root"/{DEBIAN,etc/perfowl,lib}
mv "$root/usr/share/perfowl/perfowld.toml" "$root/etc/perfowl"
mv "$root/usr/lib/systemd" "$root/lib"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
rm -r "$root/usr/share/perfowl"
docs=$root/usr/share/doc/perfowl
cp deploy/debian/copyright "$docs"
printf 'perfowl (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
  "$version" "$maintainer" "$(date -R)" >"$docs/changelog"
gzip -9n "$docs/changelog" "$root"/usr/share/man/man1/*

touch build/debian/control
libraries=$(cd build && dpkg-shlibdeps -O "$root"/usr/bin/* | sed 's/^shlibs:Depends=//')
size=$(du -sk "$root" | cut -f1)
cat - deploy/debian/control >"$root/DEBIAN/control" <<END
Package: perfowl
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $size
Depends: adduser, usbmuxd, $libraries
END
echo /etc/perfowl/perfowld.toml >"$root/DEBIAN/conffiles"
install -m 755 deploy/debian/{postinst,prerm} "$root/DEBIAN"
(cd "$root" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)

package=build/perfowl_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package"
echo "$package" >&3
