#!/bin/sh
# Usage: release/pack.sh ARCHIVE TAR_ARGUMENT...
# Writes a .tar.gz whose bytes depend only on the files' names, contents and right to run, and on
# SOURCE_DATE_EPOCH.
archive=$1
shift
exec tar -czf "$archive" --sort=name --mtime="@${SOURCE_DATE_EPOCH:?}" --mode=u=rwX,go=rX,a-s \
    --owner=0 --group=0 --numeric-owner --format=pax \
    --pax-option=exthdr.name=%d/PaxHeaders/%f,delete=atime,delete=ctime "$@"
