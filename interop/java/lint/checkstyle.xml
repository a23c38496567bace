<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
  <property name="fileExtensions" value="java"/>
  <module name="FileLength"><property name="max" value="400"/></module>
  <module name="FileTabCharacter"/>
  <module name="LineLength"><property name="max" value="120"/></module>
  <module name="NewlineAtEndOfFile"/>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="EmptyCatchBlock"><property name="commentFormat" value=".+"/></module>
    <module name="EqualsHashCode"/>
    <module name="MissingJavadocType"/>
    <module name="NeedBraces"/>
    <module name="RedundantImport"/>
    <module name="StringLiteralEquality"/>
    <module name="TodoComment"/>
    <module name="UnusedImports"/>
    <module name="UnusedLocalVariable"/>
  </module>
</module>
