# Builds each system's installer, installs it, and runs the self-test on what was installed.
# A tag such as v0.1.0 also makes a draft release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  UV_PYTHON: "3.11"
  UV_PYTHON_PREFERENCE: only-system
  UV_LOCKED: "1"

jobs:
  linux:
    runs-on: ubuntu-22.04 # a bundle needs a glibc as new as that of the system that built it
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.UV_PYTHON }}
      - run: sudo bash packaging/install_system_packages.sh debootstrap debian-archive-keyring
      - run: pip install uv && uv run packaging/build.py
      - name: Self-test the archive
        run: |
          tar -xf dist/*.tar.xz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/chipsandbox/chipsandbox" self-test
      - name: Install, self-test and remove the package
        run: sudo bash packaging/try_deb.sh dist/*.deb
      - uses: actions/upload-artifact@v4
        with:
          name: installer-linux
          path: |
            dist/*.deb
            dist/*.tar.xz
      - name: Pass on the licence texts that the other systems lack
        uses: actions/upload-artifact@v4
        with:
          name: common-licenses
          path: /usr/share/common-licenses

  windows:
    needs: linux
    runs-on: windows-2022
    timeout-minutes: 45
    env:
      COMMON_LICENSES: ${{ github.workspace }}/build/common-licenses
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.UV_PYTHON }}
      - uses: actions/download-artifact@v5
        with:
          name: common-licenses
          path: ${{ env.COMMON_LICENSES }}
      - run: choco install nsis --no-progress --yes
      - run: pip install uv && uv run packaging/build.py
      - name: Install, self-test and remove
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\Chip Sandbox"
          Start-Process (Get-Item dist\*-setup.exe).FullName -ArgumentList /S -Wait
          & "$folder\chipsandbox.exe" self-test
          if ($LASTEXITCODE -ne 0) { throw "The self-test failed" }
          $windowed = Start-Process "$folder\Chip Sandbox.exe" -ArgumentList self-test -Wait -PassThru
          if ($windowed.ExitCode -ne 0) { throw "The self-test failed without a console" }
          Start-Process "$folder\Uninstall.exe" -ArgumentList /S -Wait
          if (Test-Path "$folder\_internal") { throw "Files were left behind" }
      - uses: actions/upload-artifact@v4
        with:
          name: installer-windows
          path: dist/*-setup.exe

  macos:
    needs: linux
    runs-on: macos-15 # Apple Silicon
    timeout-minutes: 45
    env:
      COMMON_LICENSES: ${{ github.workspace }}/build/common-licenses
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.UV_PYTHON }}
      - uses: actions/download-artifact@v5
        with:
          name: common-licenses
          path: ${{ env.COMMON_LICENSES }}
      - run: pip install uv && uv run packaging/build.py
      - name: Self-test from the mounted image
        run: |
          hdiutil attach -readonly -nobrowse -mountpoint "$RUNNER_TEMP/image" dist/*.dmg
          codesign --verify --deep --strict "$RUNNER_TEMP/image/Chip Sandbox.app"
          "$RUNNER_TEMP/image/Chip Sandbox.app/Contents/MacOS/chipsandbox" self-test
      - uses: actions/upload-artifact@v4
        with:
          name: installer-macos
          path: dist/*.dmg

  release:
    if: github.ref_type == 'tag'
    needs: [linux, windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: installer-*
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
