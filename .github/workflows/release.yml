# Builds each system's installer, installs it, and runs the self-test on what was installed. No system waits
# for another, and an installer that fails its test is kept, as failed-SYSTEM.
# A tag such as v0.1.0 also makes a draft release of those that passed.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  UV_PYTHON: "3.11"
  UV_PYTHON_PREFERENCE: only-system
  UV_LOCKED: "1"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-slim-bookworm # a bundle needs a glibc as new as that of the system that built it
      options: --privileged # try_deb.sh mounts /proc in a chroot
    steps:
      - uses: actions/checkout@v6
      - run: bash packaging/install_system_packages.sh debootstrap
      - run: pip install uv && uv run packaging/build.py
      - name: Self-test the archive
        run: |
          tar -xf dist/*.tar.xz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/chipsandbox/chipsandbox" self-test
      - name: Install, self-test and remove the package
        run: bash packaging/try_deb.sh dist/*.deb
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ job.status == 'success' && 'installer' || 'failed' }}-linux
          path: |
            dist/*.deb
            dist/*.tar.xz

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    env:
      COMMON_LICENSES: build/gnu-licences
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.UV_PYTHON }}
      - run: bash packaging/fetch_gnu_licences.sh "$COMMON_LICENSES"
      - run: choco install nsis --no-progress --yes
      - run: pip install uv && uv run packaging/build.py
      - name: Install, self-test and remove
        shell: pwsh
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\Chip Sandbox"
          Start-Process (Get-Item dist\*-setup.exe).FullName -ArgumentList /S -Wait
          & "$folder\chipsandbox.exe" self-test
          if ($LASTEXITCODE -ne 0) { throw "The self-test failed" }
          $windowed = Start-Process "$folder\Chip Sandbox.exe" -ArgumentList self-test -Wait -PassThru
          if ($windowed.ExitCode -ne 0) { throw "The self-test failed without a console" }
          Start-Process "$folder\Uninstall.exe" -ArgumentList /S -Wait
          if (Test-Path "$folder\_internal") { throw "Files were left behind" }
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ job.status == 'success' && 'installer' || 'failed' }}-windows
          path: dist/*-setup.exe

  macos:
    runs-on: macos-15 # Apple Silicon
    timeout-minutes: 60
    env:
      COMMON_LICENSES: build/gnu-licences
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.UV_PYTHON }}
      - run: bash packaging/fetch_gnu_licences.sh "$COMMON_LICENSES"
      - run: pip install uv && uv run packaging/build.py
      - name: Self-test from the mounted image
        run: |
          attach() { hdiutil attach -readonly -nobrowse -mountpoint "$RUNNER_TEMP/image" dist/*.dmg; }
          attach || { sleep 15 && attach; } || { sleep 45 && attach; }
          codesign --verify --deep --strict "$RUNNER_TEMP/image/Chip Sandbox.app"
          "$RUNNER_TEMP/image/Chip Sandbox.app/Contents/MacOS/chipsandbox" self-test
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ job.status == 'success' && 'installer' || 'failed' }}-macos
          path: dist/*.dmg

  release:
    needs: [linux, windows, macos]
    if: ${{ !cancelled() && github.ref_type == 'tag' && contains(needs.*.result, 'success') }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: installer-*
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
