<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-flowmill">
    <comment>Flowmill project</comment>
    <icon name="flowmill"/>
    <glob pattern="*.flowmill"/>
  </mime-type>
  <mime-type type="application/x-flowmill-bundle">
    <comment>Flowmill bundle</comment>
    <icon name="flowmill"/>
    <glob pattern="*.flowmill-bundle"/>
  </mime-type>
</mime-info>
