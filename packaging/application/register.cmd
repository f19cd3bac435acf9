@echo off
rem Lets the application in this folder open Flowmill's files. Untried.
set "classes=HKCU\Software\Classes"
reg add "%classes%\Flowmill.Project" /f /ve /d "Flowmill project"
reg add "%classes%\Flowmill.Project\DefaultIcon" /f /ve /d "%~dp0flowmill-window.exe,0"
reg add "%classes%\Flowmill.Project\shell\open\command" /f /ve /d "\"%~dp0flowmill-window.exe\" \"%%1\""
reg add "%classes%\.flowmill" /f /ve /d Flowmill.Project
reg add "%classes%\.flowmill-bundle" /f /ve /d Flowmill.Project
