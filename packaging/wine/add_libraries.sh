#!/usr/bin/env bash
# Gives Wine what Windows has and it lacks: crealf for numpy, and ICU and colour profiles for Qt.
# They go in Wine's system32, so the bundle takes none of them. build.sh runs this inside its Debian.
set -euo pipefail
system=prefix/drive_c/windows/system32
tools=x86_64-w64-mingw32

cp python/ucrtbase.dll icu/Library/bin/icu{uc,dt}78.dll "$system"
{
    echo EXPORTS
    $tools-objdump -p python/Lib/site-packages/PySide6/Qt6Core.dll |
        grep -oiE '\bucnv_\w+' | sed 's/.*/& = icuuc78.&_78/'
} >icuuc.def
$tools-ld --shared -e 0 icuuc.def -o "$system/icuuc.dll"

printf '.globl no\nno: xor %%eax,%%eax\nret\n' | $tools-as -o no.o
{
    echo EXPORTS
    printf '%s = no\n' OpenColorProfileW CloseColorProfile GetColorProfileFromHandle WcsCreateIccProfile
} >mscms.def
$tools-ld --shared -e 0 no.o mscms.def -o "$system/mscms.dll"
