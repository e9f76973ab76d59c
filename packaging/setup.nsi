; The Windows setup. It installs for the current user alone, so it needs no administrator.
; The build defines VERSION, BUNDLE (the folder to install) and OUT. /S installs or removes silently.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "Chip Sandbox"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\Chip Sandbox"

!include LogicLib.nsh
!include MUI2.nsh
!define APP "$INSTDIR\Chip Sandbox.exe"
!define COMMAND "$INSTDIR\chipsandbox.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\ChipSandbox"
!define MUI_FINISHPAGE_RUN "${APP}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing. Going on would leave half of its files behind.
!macro WaitUntilClosed PROGRAM
    ${Do}
        ${IfNot} ${FileExists} "${PROGRAM}"
            ${Break}
        ${EndIf}
        ClearErrors
        FileOpen $0 "${PROGRAM}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
                "Chip Sandbox is open. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            Abort "Chip Sandbox is open, so nothing was changed."
        ${EndIf}
    ${Loop}
!macroend

Section
    !insertmacro WaitUntilClosed "${APP}"
    !insertmacro WaitUntilClosed "${COMMAND}"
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
    !insertmacro WaitUntilClosed "${APP}"
    !insertmacro WaitUntilClosed "${COMMAND}"
    RMDir /r "$INSTDIR\_internal"
    Delete "${APP}"
    Delete "${COMMAND}"
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Chip Sandbox.lnk"
    DeleteRegKey HKCU "${ENTRY}"
SectionEnd
