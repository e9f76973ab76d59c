; The Windows setup. It installs for the current user alone, so it needs no administrator.
; build.py defines VERSION, BUNDLE (the folder to install) and OUT. /S installs or removes silently.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "Chip Sandbox"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\Chip Sandbox"

!include MUI2.nsh
!define APP "$INSTDIR\Chip Sandbox.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\ChipSandbox"
!define MUI_FINISHPAGE_RUN "${APP}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Section
    RMDir /r "$INSTDIR\_internal"  ; an older version's libraries and kernels
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Chip Sandbox.lnk" "${APP}"
    WriteRegStr HKCU "${ENTRY}" DisplayName "Chip Sandbox"
    WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${ENTRY}" DisplayIcon "${APP}"
    WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegDWORD HKCU "${ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

; Removes only what was installed, so that a design saved in the folder survives.
Section Uninstall
    RMDir /r "$INSTDIR\_internal"
    Delete "${APP}"
    Delete "$INSTDIR\chipsandbox.exe"
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Chip Sandbox.lnk"
    DeleteRegKey HKCU "${ENTRY}"
SectionEnd
